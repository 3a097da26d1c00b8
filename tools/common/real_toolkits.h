#pragma once

#include "common/shell.h"

namespace sundog::tools {

// Build files often name a real CUDA toolkit's headers, which the CPU target cannot use. These
// further options have a compiler search those folders last.
Words hide_real_toolkits(const Words& options);

}  // namespace sundog::tools
