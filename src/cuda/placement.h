// Who else is on a PE's GPU, and whose GPU memory it can map.
#pragma once

#include "core/world.h"
#include "cuda/physical_gpu.h"

namespace sundog::cuda {

// Every PE works out the same, but for the last two flags.
struct Placement {
  bool one_gpu = false;  // they all share one, so the shortcuts for that are open
  // Some GPU has several PEs, of this world or of others, so no wide kernel may wait.
  bool is_shared = false;
  bool has_atomics = true;       // between all the GPUs that map each other
  bool has_host_atomics = true;  // between the same GPUs, on host memory
  bool time_sliced = false;      // some share a GPU without MPS, and take turns of milliseconds
  bool is_partitioned = false;   // by MPS, so that no PE can use all of its GPU
  bool shares_context = false;   // this PE does, with another of the world
  bool maps_other_gpus = false;  // this PE does
  int sharers = 1;               // the most on any GPU
  unsigned multiprocessors = 1;  // that grids are sized for: the fewest of any
  unsigned channels = 1;         // the blocks of a kernel that may wait
  std::optional<Domains> domains = {};  // unless they are the nodes
};

// Collective. The GPU's context must be current.
Placement find_placement(const World& world, PhysicalGpu& gpu);

}  // namespace sundog::cuda
