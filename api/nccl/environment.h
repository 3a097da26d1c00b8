#pragma once

#include <optional>

#include "base/settings.h"
#include "bootstrap/rendezvous.h"

namespace sundog::nccl {

// Sundog's settings, with NCCL's own applied wherever Sundog's leave the choice open. Each new
// communicator reads them afresh.
struct Environment {
  Settings settings;
  bool prints_version = false;
  std::optional<bool> blocks;          // outranks a communicator's configuration
  std::optional<unsigned> max_blocks;  // likewise
  bool mixes_graphs = true;  // whether a graph may run beside other calls of its communicator
  std::optional<bootstrap::UniqueId> fixed_id;  // the unique id that NCCL_COMM_ID stands for
  const char* forced_by = "SUNDOG_ALGORITHM";   // the setting behind settings.algorithm

  // Throws for a value that NCCL refuses too.
  Environment();
};

}  // namespace sundog::nccl
