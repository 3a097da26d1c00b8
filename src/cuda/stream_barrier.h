// A barrier made of stream memory operations, for processes that take turns on a GPU. A stream that
// waits so gives its turn away, which a spinning kernel would not.
#pragma once

#include <mutex>
#include <set>
#include <span>

#include "cuda/device.h"

namespace sundog::cuda {

class StreamBarrier;

// All of a PE's stream barriers, so that an abort can open them.
class StreamBarriers {
 public:
  explicit StreamBarriers(StatusPage& status_page) : status_page_(status_page) {}

  void open_all() noexcept;

 private:
  friend class StreamBarrier;

  StatusPage& status_page_;
  std::mutex mutex_;
  std::set<const StreamBarrier*> barriers_;
  bool is_open_ = false;
  OwnStream stream_;
};

// A barrier in stream order that runs no kernel. Processes that share a GPU without MPS take turns,
// and a spinning kernel would use up its whole turn; a stream that waits gives the turn away.
class StreamBarrier {
 public:
  StreamBarrier(StreamBarriers& all, std::span<const coll::Member> members, int rank);
  StreamBarrier(const StreamBarrier&) = delete;
  StreamBarrier& operator=(const StreamBarrier&) = delete;
  ~StreamBarrier();

  // Not for a stream under capture, since a graph would replay one count for ever.
  void pass(CUstream stream);

 private:
  friend class StreamBarriers;
  CUdeviceptr word_of(int rank) const;

  StreamBarriers& all_;
  std::span<const coll::Member> members_;
  int rank_;
  std::uint64_t* marks_;
  std::uint32_t count_ = 0;
};

}  // namespace sundog::cuda
