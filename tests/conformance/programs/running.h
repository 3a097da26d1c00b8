// For programs whose cases each start and end the library. The heap is in host memory.
#pragma once

#include "../../nvshmem/programs/harness.h"

namespace checks {

class Running {
 public:
  Running() { nvshmem_init(); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { nvshmem_finalize(); }
};

// Collective over the team. Sums its ranks in `number`, which is symmetric.
inline void require_working(nvshmem_team_t team, int* number) {
  const int size = nvshmem_team_n_pes(team);
  *number = nvshmem_team_my_pe(team) + 1;
  nvshmem_int_sum_reduce(team, number, number, 1);
  REQUIRE_EQ(*number, size * (size + 1) / 2);
}

// Collective over the world.
inline void require_working() { require_working(NVSHMEM_TEAM_WORLD, Symmetric<int>().get()); }

}  // namespace checks
