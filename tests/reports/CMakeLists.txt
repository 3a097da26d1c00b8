# What reports and traces say of planted bugs.
sundog_add_program(reports_halo_bugs ALSO_CPU OUTPUT tests/reports/halo_bugs FLAGS -g
                   SOURCES programs/halo_bugs.cu)
sundog_add_program(reports_groups OUTPUT tests/reports/groups FLAGS -g SOURCES programs/groups.cpp)
sundog_add_program(reports_groups_on_cpu_target ONLY_CPU OUTPUT cpu/tests/reports/groups
                   FLAGS -g -DON_GPU SOURCES programs/groups.cpp)
foreach(script distributed_c10d.py through_ctypes.py torch_bugs.py)
  configure_file(programs/${script} ${script} COPYONLY)
endforeach()

sundog_add_test(reports_test SOURCES reports_test.cpp trace_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(reports_test reports_halo_bugs_cpu reports_groups reports_groups_on_cpu_target)

sundog_add_test(reports_gpu_test LABEL gpu SOURCES gpu_test.cpp)
if(SUNDOG_HAVE_CUDA)
  add_dependencies(reports_gpu_test reports_halo_bugs)

  add_library(nvtx_printer MODULE programs/nvtx_printer.cpp)
  target_include_directories(nvtx_printer SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_dependencies(reports_test nvtx_printer)
endif()
