// The host's side of a world's WaitWords: it hands them to teams, makes streams wait on them, and
// releases those streams if the peers never will.
//
// A stream that waits holds up a hardware queue, which it shares with other streams: under MPS a
// process has only two. So a peer may be waiting for work that is stuck behind it. But the wait is
// only a way to stay off the multiprocessors. A kernel follows it that waits for the same thing,
// and so a stream can be released at any time.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "cuda/device.h"
#include "cuda/sharing/launch.h"

namespace sundog::cuda {

class StreamWaits {
 public:
  // Collective over the PEs that map each other. The context must be current.
  StreamWaits(const Device& device, Team& team);

  // A word's index, for as long as the result lives. Null if the process has none left.
  std::shared_ptr<const int> take_word();
  WaitWords for_kernels(const int* word) const {
    return {reinterpret_cast<WaitWord* const*>(pages_on_gpu_.get()),
            word != nullptr ? *word : WaitWords::kNone};
  }
  WaitWord* on_gpu(int slot, int word) const { return pages_by_slot_[slot] + word; }
  void enqueue_wait(int word, CUstream stream) const;

  // As GpuMonitor's.
  void sample(std::vector<GpuMonitor::Waiting>& waits);
  void release_all(bool may_block_peers) noexcept;

 private:
  using Clock = std::chrono::steady_clock;
  struct Pages;
  struct Sighting {
    std::uint32_t ticket = 0;
    Clock::time_point first;
  };

  WaitWord& word_at(int index) const;

  const Device& device_;
  Pages& pages_;
  std::vector<WaitWord*> pages_by_slot_;  // as kernels address them
  GpuBuffer pages_on_gpu_;

  std::mutex mutex_;
  std::map<int, Sighting> words_;
  int suspicions_ = 0;
  Clock::time_point suspended_until_;
};

}  // namespace sundog::cuda
