// Who else is on a PE's GPU, and whose GPU memory it can map. Every PE works out the same answer.
#pragma once

#include "core/world.h"
#include "cuda/physical_gpu.h"

namespace sundog::cuda {

struct Placement {
  bool one_gpu = false;      // they all share one, so the shortcuts for that are open
  bool time_sliced = false;  // some share a GPU without MPS, and take turns of milliseconds
  int sharers = 1;           // the most on any GPU
  unsigned channels = 1;     // waiting blocks that a PE may launch, such that all PEs' blocks fit
  std::optional<Domains> domains = {};  // unless they are the nodes
};

// Collective.
Placement find_placement(const World& world, const PhysicalGpu& gpu);

}  // namespace sundog::cuda
