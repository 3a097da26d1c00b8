# Black-box tests: programs/ uses nccl.h alone. Only device.cpp knows where the buffers are, so the
# cases are compiled once for both programs.

add_library(nccl_cases STATIC
  programs/ending.cpp programs/faults.cpp programs/harness.cpp programs/lifecycle.cpp
  programs/management.cpp programs/model.cpp programs/one_sided.cpp programs/order.cpp
  programs/rounding.cpp programs/traffic.cpp)
target_include_directories(nccl_cases PRIVATE ${PROJECT_SOURCE_DIR}/api/nccl/include)
target_compile_definitions(nccl_cases PRIVATE SUNDOG_NO_CUDA_HEADERS)
target_compile_options(nccl_cases PRIVATE -O1)

function(add_nccl_checks name)
  sundog_add_program(nccl_${name} OUTPUT tests/nccl/${name} SOURCES programs/device.cpp ${ARGN}
                     LINK $<TARGET_FILE:nccl_cases> -ldl)
  add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/tests/nccl/${name} APPEND DEPENDS nccl_cases)
endfunction()

add_nccl_checks(checks)
configure_file(../../api/nccl/symbols.txt symbols.txt COPYONLY)
sundog_add_test(nccl_test SOURCES device_api_test.cpp host_test.cpp LIBRARIES sundog_base)
add_dependencies(nccl_test nccl_checks sundog_cpu_kernels)
target_compile_definitions(nccl_test PRIVATE TOOLKIT_HEADERS="${CUDAToolkit_INCLUDE_DIRS}"
  DEVICE_API_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/programs/device_api.cu")

sundog_add_program(nccl_random OUTPUT tests/nccl/random_programs ALSO_CPU LINK -ldl
                   SOURCES random/generate.cpp random/model.cpp random/player.cu)

configure_file(programs/mesh.py mesh.py COPYONLY)
sundog_add_test(nccl_gpu_test LABEL gpu SOURCES gpu_test.cpp shared_gpu_test.cpp)
if(SUNDOG_HAVE_CUDA)
  add_nccl_checks(gpu_checks programs/memory.cpp programs/sharing.cpp FLAGS -DSUNDOG_TEST_ON_GPU)
  sundog_add_program(nccl_device_api OUTPUT tests/nccl/device_api SOURCES programs/device_api.cu)
  sundog_add_program(nccl_large_grids OUTPUT tests/nccl/large_grids
    SOURCES programs/large_grids.cu programs/large_grids_state.cu FLAGS -Xfatbin=-compress-all)
  sundog_add_program(nccl_preloaded_grids OUTPUT tests/nccl/preloaded_grids
    SOURCES programs/preloaded_grids.cu programs/preloaded_grids_second.cu)
  add_dependencies(nccl_gpu_test
    nccl_checks nccl_device_api nccl_gpu_checks nccl_large_grids nccl_preloaded_grids nccl_random)
endif()
