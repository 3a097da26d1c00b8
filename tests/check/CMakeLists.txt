# The race checker. programs/ uses the public API alone.
if(NOT TARGET sundog_check)
  return()
endif()

foreach(source host.c kernels.cu runs.c)
  cmake_path(GET source STEM name)
  sundog_add_program(checked_${name} OUTPUT tests/check/${name} SOURCES programs/${source} ONLY_CPU
                     FLAGS --check LINK --check)
endforeach()

sundog_add_test(check_test SOURCES builds_test.cpp jobs_test.cpp reports.cpp twins_test.cpp)
target_compile_definitions(check_test PRIVATE CHECKOUT="${PROJECT_SOURCE_DIR}")
add_dependencies(check_test checked_host checked_kernels checked_runs example_hello
                 sundog_cpu_kernels)
