add_library(sundog_translator STATIC kernels.cpp ptx.cpp source.cpp syntax.cpp translator.cpp
                                     variables.cpp)
target_include_directories(sundog_translator PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sundog_translator PUBLIC fmt::fmt)

add_executable(sundog_nvcc host_compiler.cpp main.cpp options.cpp passes.cpp)
target_include_directories(sundog_nvcc PRIVATE ${PROJECT_SOURCE_DIR}/cpu_target/runtime/include)
target_link_libraries(sundog_nvcc PRIVATE sundog_translator sundog_tools_common)
set_target_properties(sundog_nvcc PROPERTIES
  OUTPUT_NAME nvcc RUNTIME_OUTPUT_DIRECTORY ${SUNDOG_CPU_HOME}/bin)
configure_file(image.ld ${SUNDOG_CPU_HOME}/lib64/image.ld COPYONLY)
# It links each image with the runtime.
add_dependencies(sundog_nvcc sundog_cpu_cuda sundog_cpu_cuda_headers)
add_dependencies(sundog_home sundog_nvcc)
