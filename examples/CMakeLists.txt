foreach(name hello ring_halo team_tree jacobi)
  sundog_add_program(example_${name} OUTPUT examples/${name} SOURCES ${name}.c)
endforeach()
foreach(name heat ring_halo jacobi)
  sundog_add_program(example_${name}_cuda OUTPUT examples/${name}_cuda SOURCES ${name}.cu
                     ALSO_CPU)
endforeach()

# `make demo`, which runs on the CPU target where there is no GPU.
add_custom_target(demo
  COMMAND sundog_command cc -O2 ${CMAKE_CURRENT_SOURCE_DIR}/heat.cu -o demo_solver
  COMMAND sundog_command run -n 4 ./demo_solver
  COMMENT "sundog cc examples/heat.cu, then sundog run -n 4" USES_TERMINAL VERBATIM)
add_dependencies(demo sundog_all)
