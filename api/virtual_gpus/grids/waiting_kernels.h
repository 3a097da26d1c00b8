// Kernels of the program's whose blocks wait for those of other devices: the ones on NCCL's device
// API, and PyTorch's on its symmetric memory. They are known by their names and arguments.
#pragma once

#include <string_view>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

bool is_of_waiting_kernel(std::string_view name);
// Only a kernel's first launch is looked at. `arguments` may be null.
bool waits_for_peers(Kernel kernel, void* const* arguments);
// Whether such a kernel is known to use no `__device__` variable, and so does the same in any
// context.
bool has_no_variables(Kernel kernel);
// For when the process has made a device communicator. Until then, only names count.
void search_arguments_for_device_comm();
// For when kernels are unloaded, since others may then get their handles.
void forget_kernels();
void forget_kernel(Kernel kernel);

// The runtime launches a CUkernel, which is in no context yet. This gives the current context's
// CUfunction for one, and for a CUfunction itself.
Kernel function_of(Kernel kernel);
const char* name_of(Kernel function);

}  // namespace sundog::virtual_gpus
