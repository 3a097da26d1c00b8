// Checks and conversions of the arguments that several calls take. They throw for a bad one.
#pragma once

#include "api/nccl/comm.h"

namespace sundog::nccl {

arch::Type type_of(ncclDataType_t datatype);

void check_rank(int ranks, const char* role, int rank);

// A buffer that this rank will touch, unless `bytes` is 0.
struct Use {
  const char* name;
  const void* address;
  std::size_t bytes;
};

// The stream, if the GPU does the work; none if this thread does, on ordinary host memory.
Stream place(const World& world, std::initializer_list<Use> uses, cudaStream_t stream);

// That of the device, or else the calling thread's. Null where there is no GPU.
cuda::Context context_for(std::optional<int> device);

// What the configuration leaves undefined is taken from `result`.
Comm::Config read_config(const ncclConfig_t* given, Comm::Config result = {});

}  // namespace sundog::nccl
