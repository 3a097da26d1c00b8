#pragma once

#include <functional>
#include <optional>

#include "base/settings.h"

namespace sundog::tools {

// Runs `job` and returns its status. If its processes will share a GPU, NVIDIA's MPS daemon runs
// meanwhile, so that they do not take turns: the one that the user has named, or else a private one
// that is announced in the environment. Without `processes` they are assumed to share. Trouble with
// the daemon costs one warning, never the job.
int with_gpu_sharing(const Settings& settings, std::optional<int> processes,
                     const std::function<int()>& job);

}  // namespace sundog::tools
