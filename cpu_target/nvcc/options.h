#pragma once

#include <string>
#include <vector>

#include "common/shell.h"

namespace sundog::nvcc {

using tools::Words;

// nvcc's command line, sorted by the step of the host compiler that each part is for.
struct Options {
  enum class Goal { kVersion, kDependencies, kPreprocess, kCompile, kDeviceLink, kLink };
  enum class Language { kCuda, kCxx, kC };

  struct Input {
    std::string file;
    Language language;
    std::size_t place;  // in `link`
  };

  // Throws for what the CPU target cannot do.
  explicit Options(const Words& arguments);

  Goal goal = Goal::kLink;
  std::string stop_flag = "-c";  // or -S or -fsyntax-only
  std::string host_compiler = "c++";
  std::string standard = "-std=gnu++17";
  std::string output;
  bool is_verbose = false;
  bool is_quiet = false;

  std::vector<Input> sources;
  Words preprocess;
  Words common;  // for every step
  Words link;    // with the inputs, since their order among the libraries matters
};

}  // namespace sundog::nvcc
