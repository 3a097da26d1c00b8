sundog_add_test(tools_test LABEL tools
  SOURCES cc_test.cpp ending_test.cpp environment_test.cpp mps_test.cpp output_test.cpp
          package_test.cpp run_test.cpp support.cpp)
add_dependencies(tools_test sundog_all boot_probe mock_nvml)
target_compile_definitions(tools_test PRIVATE
  BUILD_ROOT="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}"
  USER_PROJECT="${CMAKE_CURRENT_SOURCE_DIR}/user_project")

add_library(mock_nvml MODULE mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES PREFIX "" OUTPUT_NAME libnvidia-ml SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock_nvml)
# It is loaded into programs that have no sanitizer.
set_target_properties(mock_nvml PROPERTIES COMPILE_OPTIONS "${SUNDOG_WARNINGS}" LINK_OPTIONS "")
