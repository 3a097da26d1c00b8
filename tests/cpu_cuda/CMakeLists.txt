sundog_add_test(cpu_nvshmem_test LABEL cpu_target SOURCES nvshmem_test.cpp)
target_compile_options(cpu_nvshmem_test PRIVATE -O0)  # it only waits for other programs
add_dependencies(cpu_nvshmem_test nvshmem_gpu_checks_cpu nvshmem_gpu_scenarios_cpu
                 nvshmem_other_unit.so_cpu example_ring_halo_cuda_cpu example_jacobi_cuda_cpu)
