// The symmetric heap. Every call that changes it is collective over its team.
#pragma once

#include <memory>
#include <optional>

#include "core/allocator.h"
#include "core/extents.h"
#include "core/memory.h"
#include "sundog/rma/segment.h"

namespace sundog {

class Heap {
 public:
  // A cap on a PE's share. With or without one, the heap grows no further than memory allows.
  struct Limit {
    std::size_t bytes = 0;
    const char* setting = nullptr;
  };

  Heap(Team& team, Memory& memory, Limit limit);

  // Covers all that the heap may ever hold, so it never changes.
  const rma::SegmentView& view() const { return view_; }

  const Extents& extents() const { return *extents_; }

  // These throw a Refusal on every PE if there is no room.
  void* allocate(std::size_t bytes, std::size_t alignment = Allocator::kGrain);
  void* allocate_zeroed(std::size_t bytes);
  // For a heap that the host can address. A refusal leaves the block as it was.
  void* reallocate(void* block, std::size_t bytes);

  void release(void* block);

  // Makes a buffer of the program's own symmetric, at a second address, which is returned.
  void* register_buffer(void* buffer, std::size_t bytes, const void* preferred);
  void unregister_buffer(void* address, std::size_t bytes);

  // Throws if the heap did not give out `block`.
  std::size_t size_of(const void* block) const;

 private:
  void* hand_out(std::size_t offset, std::size_t bytes);
  std::optional<std::size_t> take_preferred(const void* address, std::size_t bytes);
  void release_registered(std::size_t depth);
  std::size_t place(std::size_t bytes, std::size_t alignment);
  void grow_to_fit(std::size_t bytes, std::size_t alignment);

  Team& team_;
  Memory& memory_;
  Limit limit_;
  bool is_capped_by_setting_ = false;
  std::unique_ptr<Segment> segment_;
  rma::SegmentView view_;
  std::optional<Extents> extents_;
  Allocator allocator_;
  Allocator registered_;       // counts down from the end of the slot
  std::size_t untouched_ = 0;  // nothing from here on was ever given out, so it is still zero
};

}  // namespace sundog
