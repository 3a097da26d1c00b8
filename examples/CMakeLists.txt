foreach(name hello ring_halo team_tree jacobi)
  sundog_add_program(example_${name} OUTPUT examples/${name} SOURCES ${name}.c)
endforeach()
foreach(name ring_halo jacobi)
  sundog_add_program(example_${name}_cuda OUTPUT examples/${name}_cuda SOURCES ${name}.cu
                     ALSO_CPU)
endforeach()

# `make demo`: the solver that suits this machine, with only the parts of Sundog that it needs.
set(solver jacobi.c)
if(SUNDOG_HAVE_CUDA)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET TIMEOUT 20)
  if(gpus MATCHES "^GPU ")
    set(solver jacobi.cu)
  endif()
endif()
add_custom_target(demo
  COMMAND sundog_command cc -O2 ${CMAKE_CURRENT_SOURCE_DIR}/${solver} -o demo_solver
  COMMAND sundog_command run -n 4 ./demo_solver
  COMMENT "sundog cc examples/${solver}, then sundog run -n 4" USES_TERMINAL VERBATIM)
add_dependencies(demo sundog_headers sundog_nvshmem sundog_nvshmem_headers)
