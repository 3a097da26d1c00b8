// Closes the IPC handles of peers' allocations, on a thread of its own. Like a free, a close
// waits for all of the process's work on the GPU, which may be waiting for a peer that waits for
// us. So it is put off until no call is in flight, and nobody waits for it for long.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "cuda/sharing/calls_in_flight.h"

namespace sundog::cuda {

// It is never destroyed, as its thread may outlast every world.
class HandleCloser {
 public:
  HandleCloser(CUcontext context, const CallsInFlight& calls) : context_(context), calls_(calls) {}

  void close(CUdeviceptr mapping) noexcept;
  // Gives the closes a moment to finish.
  void await_briefly();
  // Before a call is queued. If it would be the only one in flight, the closes go first: a rank
  // that makes call after call would otherwise leave them no gap.
  void let_finish();

 private:
  void run();

  CUcontext context_;
  const CallsInFlight& calls_;
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::deque<CUdeviceptr> open_;
  std::atomic<bool> has_thread_ = false;
};

}  // namespace sundog::cuda
