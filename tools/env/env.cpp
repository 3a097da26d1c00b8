#include "env/env.h"

#include <fmt/core.h>

#include <cstdlib>

#include "common/home.h"
#include "common/shell.h"

namespace sundog::tools {

std::string environment_script(bool for_cpu) {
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
  prepend("CMAKE_PREFIX_PATH", home);
  prepend("PKG_CONFIG_PATH", home / "lib/pkgconfig");
  if (!for_cpu) {
    prepend("PATH", home / "bin");
    return script;
  }
  const std::filesystem::path toolkit = home / "cpu";
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"})
    set(variable, toolkit);
  set("CUDACXX", toolkit / "bin/nvcc");
  setenv("PATH", with_first("PATH", home / "bin").c_str(), 1);  // for the next line to build on
  prepend("PATH", toolkit / "bin");
  return script;
}

}  // namespace sundog::tools
