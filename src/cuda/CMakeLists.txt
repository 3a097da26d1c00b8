add_library(sundog_cuda OBJECT probe.cpp)
target_link_libraries(sundog_cuda PUBLIC sundog_base)

if(NOT SUNDOG_HAVE_CUDA)
  target_sources(sundog_cuda PRIVATE absent.cpp)
  return()
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
if(SUNDOG_WERROR)
  set(strictness -Werror=all-warnings)
endif()
add_custom_command(
  OUTPUT ${image}
  COMMAND ${SUNDOG_NVCC} -fatbin -std=c++17 -O3 ${SUNDOG_GENCODE} ${strictness} -Xfatbin=-compress-all
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
          -MD -MF ${image}.d ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${image}
  DEPFILE ${image}.d
  DEPENDS kernels.cu
  COMMENT "Building the GPU kernels"
  VERBATIM)

target_sources(sundog_cuda PRIVATE
  device.cpp driver.cpp executor.cpp gate.cpp gpu.cpp gpu_memory.cpp image.cpp kernels.cpp
  scratch_pool.cpp stream_order.cpp stream_team.cpp virtual_memory.cpp)
target_include_directories(sundog_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_source_files_properties(image.cpp PROPERTIES
  OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS "SUNDOG_KERNEL_IMAGE=\"${image}\"")
