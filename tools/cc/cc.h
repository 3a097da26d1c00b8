#pragma once

#include "cc/arguments.h"
#include "common/shell.h"

namespace sundog::tools {

struct CcOptions {
  Target target = Target::kAuto;
  bool show = false;
  Language least_language = Language::kC;  // oshc++ takes everything for C++, as c++ does
  Words arguments;
  bool check = false;
};

// `sundog cc`. Becomes the compiler, or returns once it has shown the command.
int cc(const CcOptions& options);

}  // namespace sundog::tools
