// MPS can keep each context to a share of the multiprocessors. Unlike the confining of launches,
// that serves every kernel, known or not, at no cost for each. But it is fixed when the driver
// starts, and slows the program's other kernels: FSDP by a third. So it is for processes that may
// run kernels on NCCL's device API on several devices, and for executables that do nothing else
// with NCCL.
#pragma once

namespace sundog::virtual_gpus {

// What the driver is to take kPartitionVariable for, or null if it is not set.
const char* partition();
bool is_partitioned();

}  // namespace sundog::virtual_gpus
