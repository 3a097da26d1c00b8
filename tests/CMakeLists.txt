find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests take longer to compile than to run. Those that race or compute much ask for more.
add_compile_options(-O0)
set(SUNDOG_PROGRAM_OPTIMISATION -O1)
# With no GPU in sight, device code is compiled only to be checked.
if(NOT SUNDOG_GPUS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  set(SUNDOG_PROGRAM_GPU_FLAGS --Ofast-compile=max)
endif()

# A list of sanitizers has commas, which a generator expression cannot take.
string(COMPARE NOTEQUAL "${SUNDOG_SANITIZE}" "" SUNDOG_IS_SANITIZED)

add_library(sundog_test_support STATIC support/hosts.cpp support/jobs.cpp support/json.cpp support/process.cpp)
target_include_directories(sundog_test_support PUBLIC .)
target_compile_definitions(sundog_test_support PRIVATE SUNDOG_HAVE_CUDA=$<BOOL:${SUNDOG_HAVE_CUDA}>
                                                       SANITIZED=$<BOOL:${SUNDOG_IS_SANITIZED}>)
target_link_libraries(sundog_test_support PUBLIC sundog_base GTest::gtest GTest::gmock
                                          PRIVATE nlohmann_json::nlohmann_json)

# The tests labelled `threads`, whose PEs share a process. Only those mean anything to TSan.
add_custom_target(threads_tests)

# A GoogleTest executable in tests/, whose cases CTest runs one by one.
function(sundog_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE sundog_test_support GTest::gtest_main ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  string(COMPARE EQUAL "${arg_LABEL}" gpu needs_gpu)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                       PROPERTIES ENVIRONMENT SUNDOG_INTERFACE=lo
                                  TIMEOUT 300 RUN_SERIAL ${needs_gpu} LABELS "${arg_LABEL}")
  if(arg_LABEL STREQUAL "threads")
    add_dependencies(threads_tests ${name})
  endif()
endfunction()

add_subdirectory(bootstrap)
add_subdirectory(check)
add_subdirectory(conformance)
add_subdirectory(core)
add_subdirectory(cpu_target)
add_subdirectory(doctor)
add_subdirectory(examples)
add_subdirectory(halo)
add_subdirectory(nccl)
add_subdirectory(net)
add_subdirectory(nodes)
add_subdirectory(nvshmem)
add_subdirectory(project)
add_subdirectory(reports)
add_subdirectory(shmem)
add_subdirectory(stalls)
add_subdirectory(stress)
add_subdirectory(tools)
add_subdirectory(topo)
add_subdirectory(virtual_gpus)
