#pragma once

#include <functional>

#include "common/shell.h"
#include "gpu/virtual_gpus.h"

namespace sundog::tools {

struct ExecOptions {
  Words command;
  GpuOptions gpus = {};
  int nodes = 1;  // pretend ones
  bool has_nvshmem = false;
};

// `sundog exec`: runs another launcher with GPU sharing on and Sundog's NCCL preloaded. Returns the
// command's exit status.
// `after_job` runs once its processes have ended, even if this one has been killed.
int exec(
    const ExecOptions& options, const std::function<void()>& after_job = [] {});

}  // namespace sundog::tools
