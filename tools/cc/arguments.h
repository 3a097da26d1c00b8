#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/shell.h"

namespace sundog::tools {

// In rising order: the compiler of each can link the ones before it.
enum class Language { kC, kCxx, kCuda };

enum class Target { kAuto, kGpu, kCpu };

// What a compiler's arguments ask for, as far as `sundog cc` needs to know.
struct Request {
  struct Input {
    std::size_t position;  // among the arguments
    Language language;
    bool is_source;
    bool language_is_named;  // by -x
  };

  explicit Request(const Words& arguments);

  std::vector<Input> inputs;
  Target target_of_objects = Target::kAuto;  // of those that hold CUDA code
  bool links = true;
  bool names_standard = false;
  bool names_architecture = false;
  bool names_runtime = false;
  bool has_checked_objects = false;
  std::optional<std::string> host_compiler;  // nvcc's
};

}  // namespace sundog::tools
