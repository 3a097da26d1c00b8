#pragma once

#include <nccl.h>

#include <cstdint>
#include <memory>

#include "bench/pe/processor.h"

namespace sundog::bench {

// What the calls need, for as long as NVSHMEM stays initialised: symmetric buffers, and an NCCL
// communicator of the same PEs.
class Session {
 public:
  // Both are collective.
  Session(const Processor& processor, std::size_t bytes);
  void close();

  // Collective, on the host, and so barriers too.
  double greatest(double mine) const { return combine(mine, ncclMax); }
  double total(double mine) const { return combine(mine, ncclSum); }
  void meet() const { total(0); }

  const Processor& processor;
  const int pe;
  const int pes;
  const std::size_t capacity;  // of each buffer, in bytes
  float* const source;
  float* const dest;
  std::uint64_t* const signals;           // two, which start as zeros
  const std::shared_ptr<float> notebook;  // on the host, for making and checking data
  ncclComm_t comm = nullptr;

 private:
  double combine(double mine, ncclRedOp_t op) const;
};

// Throws NCCL's message unless it succeeded.
void check(ncclResult_t result);

}  // namespace sundog::bench
