find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)

add_executable(sundog_command
  main.cpp
  cc/arguments.cpp cc/cc.cpp cc/toolkit.cpp
  common/home.cpp common/shell.cpp
  env/env.cpp
  exec/exec.cpp
  gpu/count.cpp gpu/mps.cpp
  process/family.cpp process/program.cpp process/supervisor.cpp
  run/namesakes.cpp run/output.cpp run/pinning.cpp run/pmi_server.cpp run/run.cpp)
target_include_directories(sundog_command PRIVATE .)
target_link_libraries(sundog_command PRIVATE sundog_base CLI11::CLI11 PkgConfig::hwloc)
set_target_properties(sundog_command PROPERTIES
  OUTPUT_NAME sundog RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(sundog_home sundog_command)

list(TRANSFORM SUNDOG_SANITIZER_FLAGS REPLACE ".+" "\"\\0\"" OUTPUT_VARIABLE literals)
list(JOIN literals "," literals)
set_property(SOURCE cc/cc.cpp PROPERTY COMPILE_DEFINITIONS "SUNDOG_SANITIZER_FLAGS=${literals}")
set_property(SOURCE common/home.cpp
             PROPERTY COMPILE_DEFINITIONS "SUNDOG_HOME_SUFFIX=\"${SUNDOG_HOME_SUFFIX}\"")
