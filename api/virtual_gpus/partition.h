// MPS can keep each context to a share of the multiprocessors. Unlike launch_hooks.cpp, that leaves
// room for peers' kernels on every device of a process. But it is fixed before the first launch,
// and slows all other work: FSDP by a third, and a long allreduce on 8 devices threefold. So it is
// for executables on NCCL's device API, unless they also call collectives and have a process for
// each device.
#pragma once

namespace sundog::virtual_gpus {

constexpr const char* kPartitionVariable = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";

// What the driver is to take that variable for, or null if contexts use the whole GPU.
const char* partition();

}  // namespace sundog::virtual_gpus
