#pragma once

#include "common/shell.h"

namespace sundog::tools {

// `sundog exec`: runs another launcher with GPU sharing on and Sundog's NCCL preloaded. Returns the
// command's exit status.
int exec(const Words& command);

}  // namespace sundog::tools
