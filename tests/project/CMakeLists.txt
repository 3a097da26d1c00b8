sundog_add_test(project_test SOURCES build_test.cpp headers_test.cpp layers_test.cpp)
add_dependencies(project_test sundog_home)
target_compile_definitions(project_test PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}"
  CMAKE="${CMAKE_COMMAND}" C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}")
