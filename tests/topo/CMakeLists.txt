# With the tests of `sundog bench`, since each executable costs a compilation of GoogleTest.
sundog_add_test(topo_test LABEL tools
  SOURCES command_test.cpp fuzz_test.cpp matrix_test.cpp model_test.cpp xml_test.cpp
          ../bench/bench_test.cpp
  LIBRARIES sundog_tools_topo)
add_dependencies(topo_test sundog_command sundog_bench sundog_cpu_kernels mock_nvml spoiler)

add_library(spoiler MODULE ../bench/spoiler.c)
target_include_directories(spoiler PRIVATE ${PROJECT_SOURCE_DIR}/api/nccl/include)
target_compile_definitions(spoiler PRIVATE SUNDOG_NO_CUDA_HEADERS)
# It is loaded into programs that have no sanitizer.
set_target_properties(spoiler PROPERTIES COMPILE_OPTIONS "${SUNDOG_WARNINGS}" LINK_OPTIONS ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
