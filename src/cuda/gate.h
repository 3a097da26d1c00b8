#pragma once

#include <mutex>
#include <set>
#include <span>

#include "cuda/device.h"

namespace sundog::cuda {

class Gate;

// All of a PE's gates, so that an abort can open them.
class Gates {
 public:
  explicit Gates(SignalBox& signal_box) : signal_box_(signal_box) {}

  void open_all() noexcept;

 private:
  friend class Gate;

  SignalBox& signal_box_;
  std::mutex mutex_;
  std::set<const Gate*> gates_;
  bool is_open_ = false;
  OwnStream stream_;
};

// A barrier in stream order that runs no kernel. Processes that share a GPU without MPS take turns,
// and a spinning kernel would use up its whole turn; a stream that waits gives the turn away.
class Gate {
 public:
  Gate(Gates& all, std::span<const coll::Member> members, int rank);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  // Not for a stream under capture, since a graph would replay one count for ever.
  void pass(CUstream stream);

 private:
  friend class Gates;
  CUdeviceptr word_of(int rank) const;

  Gates& all_;
  std::span<const coll::Member> members_;
  int rank_;
  std::uint64_t* marks_;
  std::uint32_t count_ = 0;
};

}  // namespace sundog::cuda
