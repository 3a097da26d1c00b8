// Closes the IPC handles of peers' allocations, on a thread of its own. Like a free, a close may
// wait for all of the process's work on the GPU, which may be waiting for a peer that waits for us.
// So it is put off until no call is in flight, and nobody waits for it for long.
#pragma once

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

 private:
  void run();

  CUcontext context_;
  const CallsInFlight& calls_;
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::deque<CUdeviceptr> open_;
  bool has_thread_ = false;
};

}  // namespace sundog::cuda
