#pragma once

#include <string>
#include <vector>

#include "common/shell.h"

namespace sundog::nvcc {

using tools::Words;

// nvcc's command line, sorted by the step of the host compiler that each part is for.
struct Options {
  enum class Goal {
    kVersion,
    kDependencies,
    kPreprocess,
    kHostCode,
    kCompile,
    kDeviceLink,
    kArchive,
    kLink
  };
  enum class Language { kCuda, kCxx, kC };

  struct Input {
    std::string file;
    Language language;
    std::size_t place;  // in `inputs`
  };

  // Throws for what the CPU target cannot do.
  explicit Options(const Words& arguments);

  // For __CUDA_ARCH__: the latest that was named of those that the device can run, or its own.
  int architecture() const;

  Goal goal = Goal::kLink;
  std::string stop_flag = "-c";  // or -S or -fsyntax-only
  std::string host_compiler = "c++";
  std::string standard = "-std=gnu++17";
  std::string output;
  bool is_verbose = false;
  bool is_relocatable = false;
  std::vector<int> architectures;  // as in 90
  std::string rule_file;           // of -MF

  std::vector<Input> sources;
  Words preprocess;
  Words common;  // for every step
  Words inputs;  // with the linker's options
  Words libraries;
};

}  // namespace sundog::nvcc
