// All that a user's kernel knows of its job. A change here raises SUNDOG_ABI_VERSION.
#pragma once

#include "sundog/rma/proxy_fifo.h"
#include "sundog/shmem/verbs.h"

namespace sundog::device {

struct KernelTeam {
  coll::TeamView view;
  int handle = 0;  // 0 in a free place, since the world team is never looked up here
};

// The heap's blocks, for kernels that were compiled with SUNDOG_KERNEL_CHECKS. Each keeps its place
// while it lives, so the host can rewrite the table under running kernels.
struct KernelExtents {
  static constexpr unsigned kCapacity = 4096;

  std::size_t count;
  rma::Extent blocks[kCapacity];
};

// It starts as zeros. Then it tells the PE's number, and once the heap has a place, the rest.
struct KernelState {
  rma::SegmentView heap;
  coll::TeamView predefined[shmem::kPredefinedTeams];
  const KernelTeam* teams = nullptr;  // by place
  const KernelExtents* extents = nullptr;
  arch::DeviceStatus* device_status = nullptr;
  rma::ProxyFifo* fifo = nullptr;  // unless every PE is mapped
  rma::SlotMap slot_map;
  arch::Scope scope = {};
  rma::ProxyFifo* fifo_for_updates = nullptr;  // if the GPUs lack each other's atomics
};

}  // namespace sundog::device
