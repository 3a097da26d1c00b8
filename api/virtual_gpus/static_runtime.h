// nvcc links the CUDA runtime statically by default, and CuPy does too. Calls to it do not go
// through the loader. But unless the file is stripped, its symbol table says where the runtime's
// public functions are, and those are given the same hooks as a shared runtime's.
#pragma once

#include <link.h>

namespace sundog::virtual_gpus {

// If the object has one. Call it before any of the object's code has run.
void hook_static_runtime(const link_map& object);
bool has_hooked_runtime(const link_map* object);

}  // namespace sundog::virtual_gpus
