// All that a user's kernel knows of its job. A change here raises SUNDOG_ABI_VERSION.
#pragma once

#include "sundog/shmem/verbs.h"

namespace sundog::nvshmem {

struct KernelTeam {
  coll::TeamView view;
  int handle = 0;  // 0 in a free place, since the world team is never looked up here
};

// It starts as zeros. Then it tells the PE's number, and once the heap has a place, the rest.
struct KernelState {
  rma::SegmentView heap;
  coll::TeamView predefined[shmem::kPredefinedTeams];
  const KernelTeam* teams = nullptr;  // by place
  arch::Alarm* alarm = nullptr;
  int reachable_pes = 0;
  arch::Scope scope = {};
};

}  // namespace sundog::nvshmem
