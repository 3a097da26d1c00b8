#pragma once

#include "sundog/arch/groups.h"

namespace sundog::rma {

// An address that means the same to every PE of a world.
struct RemoteAddress {
  static constexpr int kOffsetBits = 56;

  std::uint32_t segment = 0;
  std::uint64_t offset = 0;

  // As one word, to which a kernel can add as to an offset.
  SUNDOG_INLINE std::uint64_t packed() const {
    return (std::uint64_t{segment} << kOffsetBits) + offset;
  }
  static SUNDOG_INLINE RemoteAddress unpack(std::uint64_t word) {
    return {static_cast<std::uint32_t>(word >> kOffsetBits),
            word % (std::uint64_t{1} << kOffsetBits)};
  }
};

// Memory with the same offsets on every PE. The slots of the PEs that this one can map lie side by
// side, so a peer's address is one multiply-add.
struct SegmentView {
  char* local = nullptr;  // where the program sees this PE's memory
  char* slots = nullptr;  // the first
  std::size_t stride = 0;
  std::size_t bytes = 0;
  std::uint32_t number = 0;  // by which the network knows it

  SUNDOG_INLINE std::size_t offset_of(const void* address) const {
    return arch::address_of(address) - arch::address_of(local);
  }

  SUNDOG_INLINE RemoteAddress remote(const void* address) const {
    return {number, offset_of(address)};
  }

  SUNDOG_INLINE bool holds(const void* address, std::size_t length) const {
    return (length <= bytes) & (offset_of(address) <= bytes - length);  // with no jump
  }

  // What `address`, in this PE's memory, is in a slot.
  SUNDOG_INLINE char* in(int slot, const void* address) const {
    return slots + static_cast<unsigned>(slot) * stride + offset_of(address);
  }
};

constexpr int kRemote = -1;

// Which slot each PE of a world has in this PE's segments, if any.
struct SlotMap {
  // Launchers mostly number a node's PEs in a row, and then those need no table.
  int first_in_row = 0;
  int row = 0;
  int pes = 0;
  const int* slots = nullptr;

  SUNDOG_INLINE bool is_in_row(int pe) const {
    return static_cast<unsigned>(pe) - static_cast<unsigned>(first_in_row) <
           static_cast<unsigned>(row);
  }
  SUNDOG_INLINE bool has(int pe) const {
    return static_cast<unsigned>(pe) < static_cast<unsigned>(pes);
  }

  template <class Group>
  SUNDOG_INLINE int slot_of(const Group& group, int pe) const {
    if (is_in_row(pe)) return pe - first_in_row;
    if (!has(pe)) group.fail({arch::Problem::kNoSuchPe, {std::uint64_t(pe), std::uint64_t(pes)}});
    return slots[pe];
  }
};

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
