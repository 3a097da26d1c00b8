# Jobs that use all faces at once, or are killed at random. programs/ uses the public API alone.

if(SUNDOG_SANITIZE)
  set(SUNDOG_PROGRAM_OPTIMISATION -O0) # instrumented models take long to optimise
endif()

add_library(stress_nccl STATIC programs/nccl_traffic.cpp ../nccl/programs/device.cpp
                               ../nccl/programs/model.cpp)
target_include_directories(stress_nccl PRIVATE ${PROJECT_SOURCE_DIR}/api/nccl/include)
target_compile_definitions(stress_nccl PRIVATE SUNDOG_NO_CUDA_HEADERS=)
target_compile_options(stress_nccl PRIVATE ${SUNDOG_PROGRAM_OPTIMISATION})

set(mix mix.cpp ledger.cpp nvshmem_traffic.cpp shmem_traffic.cpp teams.cpp)
list(TRANSFORM mix PREPEND programs/)
set(models exchange.cpp harness.cpp workloads.cpp)
list(TRANSFORM models PREPEND ../nvshmem/programs/)
sundog_add_program(stress_mix OUTPUT tests/stress/mix SOURCES ${mix} ${models}
                   LINK $<TARGET_FILE:stress_nccl>)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/tests/stress/mix APPEND DEPENDS stress_nccl)
sundog_add_program(stress_victim OUTPUT tests/stress/victim SOURCES programs/victim.cpp)
sundog_add_program(stress_faults OUTPUT tests/stress/faults SOURCES programs/faults.c)

sundog_add_test(stress_test SOURCES faults_test.cpp isolation.cpp kill_test.cpp mix_test.cpp
                                    ../tools/support.cpp)
add_dependencies(stress_test stress_mix stress_victim stress_faults conformance_faults mock_nvml)
