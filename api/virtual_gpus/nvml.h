// NVML, for callers that find its functions by name, as PyTorch and Python's bindings do. Like the
// real one it shows all of the job's devices, whatever CUDA_VISIBLE_DEVICES says.
#pragma once

#include <string_view>

namespace sundog::virtual_gpus {

// What stands in for one of its nvmlDevice functions.
void* nvml_hook(std::string_view name, void* function);

}  // namespace sundog::virtual_gpus
