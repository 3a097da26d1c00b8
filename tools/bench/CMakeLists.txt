add_library(sundog_bench_plan STATIC plan.cpp)
target_link_libraries(sundog_bench_plan PUBLIC sundog_tools_common)

# The PEs' program. It is built here, so that measuring needs no compiler. In a unity build the
# driver's header must come before NVSHMEM's, which leaves behind a macro of the same name.
add_executable(sundog_bench
  pe/processor.cpp pe/main.cpp pe/operation.cpp pe/plot.cpp pe/results.cpp pe/session.cpp)
target_link_libraries(sundog_bench PRIVATE sundog_nvshmem sundog_nccl sundog sundog_bench_plan)
target_compile_definitions(sundog_bench PRIVATE SUNDOG_NO_CUDA_HEADERS)
if(SUNDOG_HAVE_CUDA)
  target_include_directories(sundog_bench SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_include_directories(sundog_bench PRIVATE ${PROJECT_SOURCE_DIR}/cpu_target/runtime/include)
endif()
# An RPATH comes before LD_LIBRARY_PATH, on which NVIDIA's libraries of the same names may lie.
target_link_options(sundog_bench PRIVATE LINKER:--disable-new-dtags)
set_target_properties(sundog_bench PROPERTIES
  OUTPUT_NAME sundog-bench RUNTIME_OUTPUT_DIRECTORY ${SUNDOG_HOME}/libexec)

# Little of this runs while the clock does.
target_compile_options(sundog_bench_plan PRIVATE -O0)
target_compile_options(sundog_bench PRIVATE -Og)
