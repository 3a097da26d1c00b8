cmake_minimum_required(VERSION 3.22)

file(STRINGS include/sundog/version.h version REGEX SUNDOG_VERSION_STRING)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Sundog VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "NVSHMEM, OpenSHMEM and NCCL on a laptop, a shared GPU or several GPUs")

option(SUNDOG_CUDA "Build the GPU back end if nvcc is found" ON)
option(SUNDOG_TESTS "Build the tests" OFF)
option(SUNDOG_EXAMPLES "Build the examples" OFF)
option(SUNDOG_UNITY "Compile the sources of a target as one file" ON)
option(SUNDOG_WERROR "Treat warnings as errors" OFF)
set(SUNDOG_SANITIZE "" CACHE STRING "Sanitizers for everything built here, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Layout.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(src)
add_subdirectory(api)
add_subdirectory(tools)

include(cmake/Packaging.cmake)
include(cmake/Programs.cmake)
if(SUNDOG_EXAMPLES OR SUNDOG_TESTS)
  add_subdirectory(examples)
endif()
if(SUNDOG_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
