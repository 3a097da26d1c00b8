// A kernel on NCCL's device API waits for its peers' kernels block by block. If its grid fills a
// GPU that they share, theirs never start. MPS can keep each context to a share of the
// multiprocessors, but that slows everything else, by a third for FSDP. So it is for programs that
// have no other way to communicate.
#pragma once

namespace sundog::virtual_gpus {

constexpr const char* kPartitionVariable = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";

// What the driver is to take that variable for, or null if contexts use the whole GPU.
const char* partition();

}  // namespace sundog::virtual_gpus
