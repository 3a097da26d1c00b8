#pragma once

#include <filesystem>
#include <optional>

#include "common/shell.h"

namespace sundog::tools {

// A CUDA toolkit.
class Toolkit {
 public:
  // The one whose nvcc is SUNDOG_NVCC, or on the PATH, or under CUDA_HOME, CUDA_PATH or, if neither
  // is set, /usr/local/cuda.
  static std::optional<Toolkit> find();

  // The CPU target's stand-in for one.
  static std::optional<Toolkit> for_cpu();

  bool is_for_cpu() const;
  const std::filesystem::path& nvcc() const { return nvcc_; }

  // Its folder of headers or of libraries that has `file`.
  std::optional<std::filesystem::path> folder_with(const std::string& file) const;

  // That of the shared runtime, which `--gpus` needs a program to use.
  std::optional<std::filesystem::path> runtime_folder() const;

  // What a host compiler needs in order to use the CUDA runtime. A program that does not call it
  // is unchanged, if it is linked with --as-needed.
  Words host_compile_flags() const;
  Words host_link_flags() const;

 private:
  explicit Toolkit(std::filesystem::path nvcc);

  std::filesystem::path nvcc_;
};

}  // namespace sundog::tools
