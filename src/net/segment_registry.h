// The segments of a PE that the network may touch. One thread adds, while any may look.
#pragma once

#include <array>
#include <atomic>

#include "base/error.h"
#include "net/network.h"

namespace sundog {

class SegmentRegistry {
 public:
  // Gives the view its number. PEs add their segments in one order, and then synchronize before any
  // is used.
  void add(rma::SegmentView& view, bool is_on_gpu = false) {
    view.number = count_.load(std::memory_order_relaxed);
    entries_.at(view.number) = {view, is_on_gpu};
    count_.store(view.number + 1, std::memory_order_release);
  }

  Network::LocalMemory::Location locate(RemoteAddress place, std::size_t bytes) const {
    if (place.segment >= count_.load(std::memory_order_acquire)) return {};
    const auto& [view, is_on_gpu] = entries_[place.segment];
    if (bytes > view.bytes || place.offset > view.bytes - bytes) return {};
    return {view.local + place.offset, is_on_gpu};
  }

 private:
  struct Entry {
    rma::SegmentView view;
    bool is_on_gpu = false;
  };

  std::array<Entry, 32> entries_;
  std::atomic<std::uint32_t> count_ = 0;
};

}  // namespace sundog
