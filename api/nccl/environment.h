#pragma once

#include "base/settings.h"

namespace sundog::nccl {

// Sundog's settings, with NCCL's own applied wherever Sundog's leave the choice open. Each new
// communicator reads them afresh.
struct Environment {
  Settings settings;
  bool prints_version = false;
  bool blocks = true;                          // unless a communicator's configuration says
  const char* forced_by = "SUNDOG_ALGORITHM";  // the setting behind settings.algorithm

  // Throws for a malformed value.
  Environment();
};

}  // namespace sundog::nccl
