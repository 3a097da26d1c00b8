# Jobs that stall, deadlock or lose a PE. programs/ uses the public API alone.
sundog_add_program(stalls_waiter OUTPUT tests/stalls/waiter SOURCES programs/waiter.c)
sundog_add_program(stalls_kernels OUTPUT tests/stalls/kernels SOURCES programs/kernels.cu ALSO_CPU
                   FLAGS -DSUNDOG_KERNEL_CHECKS)

sundog_add_test(stalls_test SOURCES kernels_test.cpp stalls_test.cpp)
add_dependencies(stalls_test stalls_waiter stalls_kernels_cpu sundog_cpu_kernels)

# On a GPU the kernels' tests run with the other jobs that need one.
target_sources(nvshmem_gpu_test PRIVATE kernels_test.cpp)
target_compile_definitions(nvshmem_gpu_test PRIVATE SUNDOG_TEST_ON_GPU)
if(SUNDOG_HAVE_CUDA)
  add_dependencies(nvshmem_gpu_test stalls_kernels)
endif()
