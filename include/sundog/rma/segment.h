#pragma once

#include "sundog/arch/groups.h"

namespace sundog::rma {

// Memory with the same offsets on every PE. All PEs' slots are mapped side by side, so a peer's
// address is one multiply-add.
struct SegmentView {
  char* local = nullptr;  // where the program sees this PE's memory
  char* slots = nullptr;  // PE 0's slot
  std::size_t stride = 0;
  std::size_t bytes = 0;

  SUNDOG_INLINE std::size_t offset_of(const void* address) const {
    return arch::address_of(address) - arch::address_of(local);
  }

  SUNDOG_INLINE bool holds(const void* address, std::size_t length) const {
    return length <= bytes && offset_of(address) <= bytes - length;
  }

  // What `address`, in this PE's memory, is in the memory of `pe`.
  SUNDOG_INLINE char* on(int pe, const void* address) const {
    return slots + static_cast<unsigned>(pe) * stride + offset_of(address);
  }
};

template <class Group>
SUNDOG_INLINE void check_pe(const Group& group, int pe, int pes) {
  if (static_cast<unsigned>(pe) < static_cast<unsigned>(pes)) return;
  group.fail({arch::Problem::kNoSuchPe, {std::uint64_t(pe), std::uint64_t(pes)}});
}

template <class Group>
SUNDOG_INLINE void check_symmetric(const Group& group, const SegmentView& segment,
                                   const void* address, std::size_t bytes) {
  if (segment.holds(address, bytes)) return;
  group.fail({arch::Problem::kNotSymmetric, {arch::address_of(address), bytes}});
}

template <class Group>
SUNDOG_INLINE void check_alignment(const Group& group, const void* address, std::size_t width) {
  if ((arch::address_of(address) & (width - 1)) == 0) return;
  group.fail({arch::Problem::kMisaligned, {arch::address_of(address), width}});
}

// A block of the heap, as the program asked for it.
struct Extent {
  std::size_t start;
  std::size_t end;
};

// `block` is the last that begins at or before `address`, or is empty if there is none.
template <class Group>
SUNDOG_INLINE void check_extent(const Group& group, const SegmentView& heap, Extent block,
                                const void* address, std::size_t bytes) {
  const std::size_t room = block.end - arch::lesser(block.end, heap.offset_of(address));
  if (bytes <= room) return;
  group.fail({arch::Problem::kNotAllocated, {arch::address_of(address), bytes, room}});
}

// The bytes of `count` elements. A product that overflows is too large for any segment.
SUNDOG_ANYWHERE std::size_t bytes_of(std::size_t count, std::size_t width) {
  return width != 0 && count > SIZE_MAX / width ? SIZE_MAX : count * width;
}

}  // namespace sundog::rma
