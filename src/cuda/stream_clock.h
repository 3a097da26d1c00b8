// Tells a trace when a stream reached a call, and when it was through. A kernel of one thread
// stores the GPU's time in host memory, so reading it takes no call of CUDA.
#pragma once

#include <mutex>

#include "cuda/device.h"

namespace sundog::cuda {

class StreamClock {
 public:
  // The context must be current, for stamp() too.
  explicit StreamClock(const Device& device);
  StreamClock(const StreamClock&) = delete;
  StreamClock& operator=(const StreamClock&) = delete;
  ~StreamClock() { collect(); }

  // Once the stream gets here, a collect() stores the wall clock's time in `time`.
  void stamp(std::int64_t& time, CUstream stream);
  void collect();

 private:
  static constexpr std::size_t kSlots = 4096;

  void launch(std::size_t slot, CUstream stream) const;
  void collect_locked();

  const Device& device_;
  const Pinned slots_;
  std::int64_t offset_ = 0;  // from the GPU's clock to the wall's

  std::mutex mutex_;
  std::vector<std::size_t> free_slots_;
  std::vector<std::pair<std::size_t, std::int64_t*>> pending_;
};

}  // namespace sundog::cuda
