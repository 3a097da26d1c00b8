# The mocks and their client have no sanitizer, since the hooks are loaded before them.
function(sundog_add_mock target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt ${CMAKE_DL_LIBS} Threads::Threads)
  set_target_properties(${target} PROPERTIES
    COMPILE_OPTIONS "${SUNDOG_WARNINGS};-O0" LINK_OPTIONS "LINKER:-Bsymbolic" SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock_cuda
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock_cuda)
endfunction()

sundog_add_test(virtual_gpus_test LABEL tools SOURCES cubin_test.cpp grids_test.cpp hooks_test.cpp
  ${PROJECT_SOURCE_DIR}/api/virtual_gpus/grids/cubin.cpp
  ${PROJECT_SOURCE_DIR}/api/virtual_gpus/real.cpp LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(virtual_gpus_test PRIVATE ${PROJECT_SOURCE_DIR})
add_dependencies(virtual_gpus_test sundog_all mock_nvml)

add_library(mock_driver SHARED mock_driver.cpp mock_launches.cpp mock_modules.cpp)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
sundog_add_mock(mock_driver)
foreach(major 12 13)
  add_library(mock_runtime${major} SHARED mock_runtime.cpp)
  target_compile_definitions(mock_runtime${major} PRIVATE MAJOR=${major})
  set_target_properties(mock_runtime${major} PROPERTIES OUTPUT_NAME cudart SUFFIX .so.${major})
  sundog_add_mock(mock_runtime${major})
  add_executable(client${major} client.cpp client_grids.cpp)
  target_link_libraries(client${major} PRIVATE mock_runtime${major} mock_driver)
  sundog_add_mock(client${major})

  add_library(mock_static${major} OBJECT mock_runtime.cpp)
  target_compile_definitions(mock_static${major} PRIVATE MAJOR=${major})
  set_target_properties(mock_static${major} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  sundog_add_mock(mock_static${major})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(mock_static${major} PRIVATE -fcf-protection=none)
  endif()
  add_executable(client${major}_static client.cpp client_grids.cpp)
  target_link_libraries(client${major}_static PRIVATE mock_static${major} mock_driver)
  sundog_add_mock(client${major}_static)
  add_dependencies(virtual_gpus_test client${major} client${major}_static)
endforeach()
add_library(static_module MODULE static_module.cpp)
target_link_libraries(static_module PRIVATE mock_static12)
sundog_add_mock(static_module)
add_dependencies(virtual_gpus_test static_module)

configure_file(frameworks.py frameworks.py COPYONLY)
sundog_add_test(frameworks_gpu_test LABEL gpu SOURCES gpu_test.cpp)
add_dependencies(frameworks_gpu_test sundog_all)
