#include "env/env.h"

#include <fmt/core.h>

#include "common/home.h"
#include "common/shell.h"

namespace sundog::tools {

std::string environment_script() {
  const std::filesystem::path home = find_home();
  std::string script;
  const auto set = [&](const char* variable, const std::string& value) {
    script += fmt::format("export {}={}\n", variable, quote(value));
  };
  const auto prepend = [&](const char* variable, const std::string& folder) {
    set(variable, with_first(variable, folder));
  };
  set("NVSHMEM_HOME", home);
  set("NVSHMEM_PREFIX", home);
  set("NCCL_HOME", home);
  prepend("CPATH", home / "include");
  prepend("LIBRARY_PATH", home / "lib");
  prepend("LD_LIBRARY_PATH", home / "lib");
  prepend("PATH", home / "bin");
  prepend("CMAKE_PREFIX_PATH", home);
  prepend("PKG_CONFIG_PATH", home / "lib/pkgconfig");
  return script;
}

}  // namespace sundog::tools
