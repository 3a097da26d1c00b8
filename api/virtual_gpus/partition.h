// MPS can keep each context to a share of the multiprocessors. Unlike a green context, that leaves
// room for peers' kernels on every device of a process. But it is fixed when the driver starts, and
// slows the program's other kernels: FSDP by a third. So it is for processes that may run kernels
// on NCCL's device API on several devices, and for executables that do nothing else with NCCL.
#pragma once

namespace sundog::virtual_gpus {

// What the driver is to take kPartitionVariable for, or null if contexts use the whole GPU.
const char* partition();

}  // namespace sundog::virtual_gpus
