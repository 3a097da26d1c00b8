find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)

add_library(sundog_tools_common STATIC
  cc/toolkit.cpp
  common/gpu_list.cpp common/home.cpp common/json.cpp common/log_prefix.cpp
  common/real_toolkits.cpp common/shell.cpp
  common/svg.cpp common/text_file.cpp process/family.cpp process/probe.cpp process/program.cpp)
target_include_directories(sundog_tools_common PUBLIC .)
target_link_libraries(sundog_tools_common PUBLIC sundog_base ${CMAKE_DL_LIBS}
                                          PRIVATE nlohmann_json::nlohmann_json)

add_executable(sundog_command
  main.cpp
  bench/bench.cpp
  cc/arguments.cpp cc/cc.cpp cc/check.cpp
  env/env.cpp
  exec/exec.cpp
  gpu/count.cpp gpu/mps.cpp gpu/mps_daemon.cpp gpu/virtual_gpus.cpp
  process/supervisor.cpp
  run/hosts.cpp run/aliases.cpp run/output.cpp run/pinning.cpp run/pmi_server.cpp run/run.cpp
  status/jobs.cpp status/status.cpp
  trace/output.cpp trace/timeline.cpp trace/trace.cpp)
target_link_libraries(sundog_command PRIVATE sundog_bench_plan sundog_status sundog_tools_topo
                                             CLI11::CLI11 PkgConfig::hwloc)
set_target_properties(sundog_command PROPERTIES
  OUTPUT_NAME sundog RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(sundog_home sundog_command)

list(TRANSFORM SUNDOG_SANITIZER_FLAGS REPLACE ".+" "\"\\0\"" OUTPUT_VARIABLE literals)
list(JOIN literals "," literals)
target_compile_definitions(sundog_tools_common PUBLIC "SUNDOG_SANITIZER_FLAGS=${literals}"
                                               PRIVATE SUNDOG_HOME_SUFFIX="${SUNDOG_HOME_SUFFIX}")

# Optimising CLI11 and nlohmann-json takes longer than it would ever save.
set_source_files_properties(main.cpp common/json.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(bench)
add_subdirectory(doctor)
add_subdirectory(topo)
