// Turns a leader's call into kernels, and into a wait in the stream.
#pragma once

#include "cuda/sharing/sharing.h"

namespace sundog::cuda {

class LeaderLauncher {
 public:
  // `first_scratch` is rank 0's. The other arguments outlive this.
  LeaderLauncher(Sharing& sharing, const coll::TeamView& team, char* first_scratch)
      : sharing_(sharing), team_(team), first_scratch_(first_scratch) {}

  // For these the context must be current.
  void enqueue(const coll::Call& call, coll::Plan plan, const Output& output, CUstream stream,
               Queueing queueing) const;
  // The work of all the members, who have met on the host.
  void enqueue_work(const coll::Call& call, CUstream stream) const;

 private:
  LeaderLaunch launch_for(const coll::Call& call) const;
  bool share_buffers(LeaderLaunch& launch, CUstream stream) const;
  void enqueue_round(LeaderLaunch launch, const int* word, CUstream stream) const;
  void enqueue_tiles(LeaderLaunch launch, const int* word, CUstream stream) const;
  void start(CUfunction kernel, Device::Grid grid, CUstream stream,
             const LeaderLaunch& launch) const;

  Sharing& sharing_;
  const coll::TeamView& team_;
  char* first_scratch_;
};

}  // namespace sundog::cuda
