# The CPU target. lib/sundog/cpu has the shape of a CUDA toolkit, so that CUDA_HOME can name it.

# Statically, so that a tree runs on hosts without Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context CONFIG)

add_library(sundog_cpu_cuda SHARED
  block.cpp call.cpp copies.cpp crash.cpp device.cpp failure.cpp graph_calls.cpp grid.cpp
  host_calls.cpp image.cpp kernels.cpp machine.cpp memory.cpp pools.cpp properties.cpp
  special_functions.cpp stacks.cpp stream.cpp stream_calls.cpp thread.cpp
  undefined_arithmetic.cpp units.cpp variables.cpp virtual_memory.cpp workers.cpp)
target_include_directories(sundog_cpu_cuda PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sundog_cpu_cuda PRIVATE sundog_base Boost::context)
# Its calls to itself must not reach NVIDIA's libraries, which an MPI may have loaded. Its threads
# outlive any dlclose.
target_link_options(sundog_cpu_cuda PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
sundog_publish_library(sundog_cpu_cuda)
sundog_publish_headers(sundog_cpu_cuda ${CMAKE_CURRENT_SOURCE_DIR}/include ${SUNDOG_CPU_HOME})

include(Toolkit.cmake)
