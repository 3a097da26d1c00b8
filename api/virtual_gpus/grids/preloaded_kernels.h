// Loading a kernel waits for those that run. So a thread that queues several waiting kernels on one
// device, before it turns to the next, loads them first: by asking for them, by a first round, or
// by CUDA_MODULE_LOADING=EAGER. Their copies must then be made as early.
#pragma once

#include <vector>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// These are for waiting CUfunctions of the current context.
void note_preloaded(Kernel function);
std::vector<Kernel> preloaded_kernels();

// For one that has just been loaded.
void note_library(void* library);
// For when kernels are unloaded. If that is with a library, this is given its handle.
void forget_preloaded(void* library);

}  // namespace sundog::virtual_gpus
