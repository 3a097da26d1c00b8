// Where the blocks of a heap end, in a form that is quick enough to check every transfer against.
// One thread at a time adds and removes, while any may ask.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "core/allocator.h"
#include "sundog/rma/segment.h"

namespace sundog {

class Extents {
 public:
  explicit Extents(std::size_t heap_bytes);
  Extents(const Extents&) = delete;
  Extents& operator=(const Extents&) = delete;
  ~Extents();

  void add(rma::Extent block);
  void remove(std::size_t start);

  // True only if the range lies in one block. Unless it is gigabytes long, false means that it
  // does not. The offset must be in the heap.
  bool surely_hold(std::size_t offset, std::size_t bytes) const {
    return has_room(coarse_, kCoarse, offset, bytes) || has_room(fine_, kFine, offset, bytes);
  }

  // The last block that begins at or before `offset`, or an empty one.
  rma::Extent last_before(std::size_t offset) const;
  std::map<std::size_t, std::size_t> ends_by_start() const;

 private:
  // An entry says how many bytes its block has left from the start of its stretch of the heap. A
  // block has coarse entries for the stretches that it fills, and fine ones for its two ends.
  using Room = std::atomic<std::uint32_t>;
  static constexpr std::size_t kFine = Allocator::kGrain;
  static constexpr std::size_t kCoarse = 1024 * kFine;

  static bool has_room(const Room* table, std::size_t stretch, std::size_t offset,
                       std::size_t bytes) {
    return offset % stretch + bytes <= table[offset / stretch].load(std::memory_order_relaxed);
  }
  void mark(rma::Extent block, bool is_live);

  std::size_t table_bytes_;
  Room* coarse_;
  Room* fine_;
  mutable std::mutex mutex_;
  std::map<std::size_t, std::size_t> ends_;
};

}  // namespace sundog
