#include "cc/toolkit.h"

#include <sys/utsname.h>

#include "base/settings.h"
#include "common/home.h"
#include "process/program.h"

namespace sundog::tools {

namespace fs = std::filesystem;

Toolkit::Toolkit(fs::path nvcc) : nvcc_(std::move(nvcc)) {}

std::optional<Toolkit> Toolkit::find() {
  if (const auto chosen = environment("SUNDOG_NVCC")) {
    if (const auto nvcc = find_executable(std::string(*chosen))) return Toolkit(*nvcc);
    fail(Cause::kArgument, "SUNDOG_NVCC={} is no program; set it to nvcc's path, or unset it",
         quote(*chosen));
  }
  if (const auto nvcc = find_executable("nvcc")) return Toolkit(*nvcc);
  const fs::path root =
      environment("CUDA_HOME").value_or(environment("CUDA_PATH").value_or("/usr/local/cuda"));
  if (const auto nvcc = find_executable(root / "bin/nvcc")) return Toolkit(*nvcc);
  return std::nullopt;
}

std::optional<Toolkit> Toolkit::for_cpu() {
  if (const auto nvcc = find_executable(find_home() / "cpu/bin/nvcc")) return Toolkit(*nvcc);
  return std::nullopt;
}

bool Toolkit::is_for_cpu() const { return folder_with("sundog/cpu_cuda").has_value(); }

Words Toolkit::host_compile_flags() const {
  const std::optional<fs::path> headers = folder_with("cuda_runtime.h");
  // A compiler's own folder must keep its place in the search order.
  if (!headers || *headers == "/usr/include") return {};
  Words flags{"-isystem", *headers};
  if (fs::is_directory(*headers / "cccl")) append(flags, {"-isystem", *headers / "cccl"});
  return flags;
}

std::optional<fs::path> Toolkit::runtime_folder() const { return folder_with("libcudart.so"); }

Words Toolkit::host_link_flags() const {
  const std::optional<fs::path> libraries = runtime_folder();
  if (!libraries) return {};
  return {fmt::format("-L{}", libraries->string()), fmt::format("-L{}/stubs", libraries->string()),
          "-lcudart"};
}

// NVIDIA's installer, conda and Debian each have their own layout.
std::optional<fs::path> Toolkit::folder_with(const std::string& file) const {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  const fs::path root = fs::canonical(nvcc_).parent_path().parent_path();
  const fs::path target = root / "targets" / ((machine == "aarch64" ? "sbsa" : machine) + "-linux");
  for (const fs::path& folder :
       {target / "include", target / "lib", root / "include", root / "lib64", root / "lib",
        root / "lib" / (machine + "-linux-gnu")}) {
    if (fs::exists(folder / file)) return folder;
  }
  return std::nullopt;
}

}  // namespace sundog::tools
