#pragma once

namespace sundog::tools {

// How many GPUs a CUDA program started from here would see. It does not initialise CUDA.
int count_visible_gpus();

}  // namespace sundog::tools
