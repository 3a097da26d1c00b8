foreach(name hello ring_halo team_tree jacobi)
  sundog_add_program(example_${name} OUTPUT examples/${name} SOURCES ${name}.c)
endforeach()
foreach(name ring_halo jacobi)
  sundog_add_program(example_${name}_cuda OUTPUT examples/${name}_cuda SOURCES ${name}.cu
                     ALSO_CPU)
endforeach()

# `make demo`: the solver that suits this machine.
set(solver jacobi)
if(SUNDOG_HAVE_CUDA)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET TIMEOUT 20)
  if(gpus MATCHES "^GPU ")
    set(solver jacobi_cuda)
  endif()
endif()
add_custom_target(demo COMMAND sundog_command run -n 4 ${PROJECT_BINARY_DIR}/examples/${solver}
                  COMMENT "sundog run -n 4 examples/${solver}" USES_TERMINAL VERBATIM)
add_dependencies(demo example_${solver})
