// The ranks of a communicator that are threads of this process and use one CUDA context.
//
// Their streams share the context's few hardware queues, and whatever waits for a kernel holds up
// its queue. Work that a rank queues behind a call could thus keep a peer's part in that call from
// ever starting. So a call returns only when those peers have queued theirs, as NCCL's manual
// allows.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>

#include "cuda/device.h"

namespace sundog::cuda {

class ContextPeers {
 public:
  // All of them make theirs before any makes a call.
  ContextPeers(const Device& device, const Team& team);

  // Each of these follows a launch that is not captured.
  void count_collective();
  void count(std::span<const coll::Message> messages);
  void count_signals(int peer, unsigned awaited);

  // Whether the peers have queued their parts in all such calls of this rank's.
  bool have_matched(Dependency dependency) const;
  // Returns when they have, or when the stream is idle anyway.
  void await(CUstream stream, Dependency dependency);

 private:
  struct Counts;

  // Whether the calling thread is to send the awaited signals itself, as a peer.
  bool owes_signals() const;
  void forget_met_by_graphs(Dependency dependency);

  const int rank_;
  const std::shared_ptr<Counts> counts_;
  // A peer may in turn be waiting for this thread, so the wait has a limit. A program that goes on
  // from there did not need it, and the limit is halved.
  // One thread may well wait for a signal first, and then send it as the other rank.
  std::chrono::microseconds patience_ = std::chrono::seconds(4);
  std::chrono::microseconds patience_for_signals_ = std::chrono::seconds(1);
};

}  // namespace sundog::cuda
