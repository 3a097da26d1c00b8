#pragma once

#include "common/shell.h"

namespace sundog::tools {

// The GPUs that a CUDA program started from here would see, as CUDA_VISIBLE_DEVICES names them. It
// does not initialise CUDA.
Words list_visible_gpus();
inline int count_visible_gpus() { return static_cast<int>(list_visible_gpus().size()); }

// The bytes of each, or 0 where NVML does not say.
std::vector<std::size_t> memory_of_gpus(const Words& gpus);

// Whether some GPU admits only one process at a time.
bool is_any_gpu_exclusive();

}  // namespace sundog::tools
