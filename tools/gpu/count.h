#pragma once

namespace sundog::tools {

// How many GPUs a CUDA program started from here would see. It does not initialise CUDA.
int count_visible_gpus();

// Whether some GPU admits only one process at a time.
bool is_any_gpu_exclusive();

}  // namespace sundog::tools
