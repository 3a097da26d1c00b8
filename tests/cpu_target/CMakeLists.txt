# Tests that are CUDA programs themselves. The stand-in nvcc compiles them, and CMake links them.
set(objects "")
foreach(name executor_test language_test runtime_test)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} sundog_translator DEPFILE ${object}.d
    COMMAND $<TARGET_FILE:sundog_nvcc> -O0 ${SUNDOG_WARNINGS} -I${CMAKE_CURRENT_SOURCE_DIR}/..
            -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${source} -o ${object}
    COMMENT "nvcc for the CPU: ${name}.cu" VERBATIM)
  list(APPEND objects ${object})
endforeach()
sundog_add_test(cpu_cuda_test LABEL cpu_target SOURCES translator_test.cpp ${objects}
                LIBRARIES sundog_cpu_cuda sundog_translator)
add_dependencies(cpu_cuda_test sundog_nvcc sundog_cpu_cuda_headers)

sundog_add_program(nccl_gpu_checks_cpu ONLY_CPU OUTPUT cpu/tests/nccl/gpu_checks
                   SOURCES ../nccl/programs/device.cpp ../nccl/programs/memory.cpp
                           ../nccl/programs/sharing.cpp
                   FLAGS -DSUNDOG_TEST_ON_GPU
                   LINK $<TARGET_FILE:nccl_cases> -ldl)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/cpu/tests/nccl/gpu_checks APPEND DEPENDS nccl_cases)

sundog_add_program(cpu_gpu_agreement ALSO_CPU OUTPUT tests/cpu_target/agreement
                   SOURCES programs/agreement.cu)
sundog_add_test(cpu_target_gpu_test LABEL gpu SOURCES gpu_test.cpp)
if(TARGET cpu_gpu_agreement)
  add_dependencies(cpu_target_gpu_test cpu_gpu_agreement cpu_gpu_agreement_cpu)
endif()

sundog_add_test(cpu_jobs_test LABEL cpu_target
                SOURCES build_test.cpp links_test.cpp names_test.cpp nccl_test.cpp nvshmem_test.cpp)
add_dependencies(cpu_jobs_test cpu_gpu_agreement_cpu mock_nvml nccl_gpu_checks_cpu nccl_random_cpu nvshmem_gpu_checks_cpu
                 nvshmem_gpu_scenarios_cpu nvshmem_gpu_ordering_cpu nvshmem_gpu_extensions_cpu
                 nvshmem_other_unit.so_cpu example_ring_halo_cuda_cpu example_jacobi_cuda_cpu)
