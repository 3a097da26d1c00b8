add_library(sundog_cuda OBJECT
  cuda.cpp cuda_gpu.cpp cuda_team.cpp device.cpp driver.cpp event_order.cpp gpu_memory.cpp
  halo_launcher.cpp kernels.cpp message_launcher.cpp peer_paths.cpp physical_gpu.cpp placement.cpp
  scratch_pool.cpp sizing.cpp status_page.cpp stream_clock.cpp virtual_memory.cpp window_mapping.cpp
  proxy/bounce_copier.cpp proxy/collective_proxy.cpp proxy/fifo_consumer.cpp proxy/net_proxy.cpp
  sharing/calls_in_flight.cpp sharing/context_peers.cpp sharing/exports.cpp
  sharing/handle_closer.cpp sharing/imports.cpp sharing/leader_launcher.cpp
  sharing/peer_buffers.cpp sharing/peer_link.cpp sharing/stream_waits.cpp)
target_link_libraries(sundog_cuda PUBLIC sundog_base)

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
set(kernel_flags -std=c++17 -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)
if(SUNDOG_WERROR)
  list(APPEND kernel_flags -Werror=all-warnings)
endif()

# The kernels for the CPU target. Only running a CUDA program there needs them, not building it.
set(module ${SUNDOG_HOME}/lib/libsundog_cpu_kernels.so)
set(optimisation -O1)
if(SUNDOG_SANITIZE)
  set(optimisation -Og)  # optimising the checks further would take a minute
endif()
set(dependencies ${CMAKE_CURRENT_BINARY_DIR}/cpu_kernels.d)
# A program's kernels have other copies of the same inline functions, which must not serve these.
set(own_symbols -Xlinker -Bsymbolic)
add_custom_command(
  OUTPUT ${module}
  COMMAND $<TARGET_FILE:sundog_nvcc> -shared -fPIC ${own_symbols} ${optimisation} ${SUNDOG_WARNINGS}
          ${kernel_flags} -MD -MF ${dependencies} -MT ${module} ${kernels} -o ${module}
  DEPFILE ${dependencies}
  DEPENDS ${kernels} sundog_translator
  COMMENT "Building the kernels for the CPU target"
  VERBATIM)
add_custom_target(sundog_cpu_kernels ALL DEPENDS ${module})
add_dependencies(sundog_cpu_kernels sundog_nvcc sundog_cpu_cuda sundog_cpu_cuda_headers)

# Without a toolkit, the CPU target's cuda.h serves, and its library is the only driver of any use.
if(NOT SUNDOG_HAVE_CUDA)
  target_include_directories(sundog_cuda PRIVATE ${PROJECT_SOURCE_DIR}/cpu_target/runtime/include)
  return()
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(
  OUTPUT ${image}
  COMMAND ${SUNDOG_NVCC} -fatbin -O3 ${SUNDOG_KERNEL_GENCODE} --threads 2 -Xfatbin=-compress-all
          ${kernel_flags} -MD -MF ${image}.d ${kernels} -o ${image}
  DEPFILE ${image}.d
  DEPENDS ${kernels}
  COMMENT "Building the GPU kernels"
  VERBATIM)

target_sources(sundog_cuda PRIVATE image.cpp)
target_include_directories(sundog_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_source_files_properties(image.cpp PROPERTIES
  OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS "SUNDOG_KERNEL_IMAGE=\"${image}\"")
