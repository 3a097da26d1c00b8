# Black-box tests: programs/ uses the public API alone, and the drivers run it with `sundog run`.

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES")
  list(TRANSFORM arg_SOURCES PREPEND programs/)
  sundog_add_program(nvshmem_${name} OUTPUT tests/nvshmem/${name} SOURCES ${arg_SOURCES}
                     ${arg_UNPARSED_ARGUMENTS})
endfunction()

set(checks exchange.cpp harness.cpp heap_checks.cpp team_checks.cpp workloads.cpp)
add_test_program(host_checks SOURCES host_checks.cpp ${checks})
add_test_program(misuse SOURCES misuse.cpp)
add_test_program(gpu_checks ALSO_CPU SOURCES gpu_checks.cu ${checks})
add_test_program(gpu_scenarios ALSO_CPU LINK -ldl SOURCES gpu_scenarios.cu other_unit.cu harness.cpp)
add_test_program(gpu_ordering ALSO_CPU SOURCES gpu_ordering.cu harness.cpp)
add_test_program(gpu_extensions ALSO_CPU SOURCES gpu_extensions.cu harness.cpp)
add_test_program(other_unit.so SHARED ALSO_CPU SOURCES other_unit.cu)

sundog_add_test(nvshmem_host_test SOURCES host_test.cpp misuse_test.cpp registers_test.cpp)
target_compile_definitions(nvshmem_host_test PRIVATE
  REGISTERS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/programs/registers.cu")
add_dependencies(nvshmem_host_test nvshmem_host_checks nvshmem_misuse)

# Every job that needs a GPU is in this one executable, the CUDA examples too.
sundog_add_test(nvshmem_gpu_test LABEL gpu SOURCES gpu_test.cpp ../examples/gpu_examples_test.cpp)
if(SUNDOG_HAVE_CUDA)
  add_dependencies(nvshmem_gpu_test nvshmem_gpu_checks nvshmem_gpu_scenarios nvshmem_gpu_ordering
                   nvshmem_gpu_extensions nvshmem_other_unit.so example_ring_halo_cuda example_jacobi_cuda)
endif()
