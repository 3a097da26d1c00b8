# One program, built for the host alone and as CUDA, which has the same cases on a GPU's memory.
sundog_add_program(halo_checks OUTPUT tests/halo/checks SOURCES programs/checks.cpp)
sundog_add_program(halo_gpu_checks ALSO_CPU OUTPUT tests/halo/gpu_checks SOURCES programs/gpu_checks.cu)

sundog_add_test(halo_test SOURCES halo_test.cpp)
add_dependencies(halo_test halo_checks halo_gpu_checks_cpu example_heat_cuda_cpu)

sundog_add_test(halo_gpu_test LABEL gpu SOURCES gpu_test.cpp)
if(SUNDOG_HAVE_CUDA)
  add_dependencies(halo_gpu_test halo_gpu_checks example_heat_cuda)
endif()
