// Moving data to and from mapped peers. The addresses here are already translated.
#pragma once

#include "sundog/rma/atomic.h"
#include "sundog/rma/segment.h"

namespace sundog::rma {

// Any thread of the group may have written the source, and any may use the result.
template <class Group>
SUNDOG_INLINE void transfer(const Group& group, void* dest, const void* source, std::size_t bytes) {
  group.sync();
  arch::copy_leanly(group, dest, source, bytes);
  group.sync();
}

// `count` blocks of `width` bytes each, a fixed number of bytes apart on either side.
struct Strides {
  std::ptrdiff_t dest;
  std::ptrdiff_t source;
  std::size_t width;
  std::size_t count;

  SUNDOG_INLINE bool is_empty() const { return width == 0 || count == 0; }

  // The bytes that one side covers, and where they begin in relation to its first block.
  SUNDOG_INLINE std::size_t span(std::ptrdiff_t stride) const {
    if (is_empty()) return 0;
    const std::size_t gaps =
        bytes_of(count - 1, static_cast<std::size_t>(stride < 0 ? -stride : stride));
    return gaps > SIZE_MAX - width ? SIZE_MAX : gaps + width;
  }
  SUNDOG_INLINE std::ptrdiff_t start(std::ptrdiff_t stride) const {
    return stride < 0 ? static_cast<std::ptrdiff_t>(width - span(stride)) : 0;
  }
  SUNDOG_INLINE const char* lowest(const void* first_block, std::ptrdiff_t stride) const {
    return static_cast<const char*>(first_block) + start(stride);
  }
};

template <class Group>
SUNDOG_INLINE void transfer_strided(const Group& group, void* dest, const void* source,
                                    const Strides& strides) {
  // A word at a time, of the largest size that keeps every access aligned.
  const std::uintptr_t bits = arch::address_of(dest) | arch::address_of(source) | strides.width |
                              static_cast<std::uintptr_t>(strides.dest | strides.source) | 8;
  group.sync();
  arch::with_word(bits & (0 - bits), [&](auto word) {
    for (std::size_t i = group.rank(); i < strides.count; i += group.size()) {
      const auto block = static_cast<std::ptrdiff_t>(i);
      char* to = static_cast<char*>(dest) + block * strides.dest;
      const char* from = static_cast<const char*>(source) + block * strides.source;
      for (std::size_t at = 0; at < strides.width; at += sizeof word) {
        memcpy(__builtin_assume_aligned(to + at, sizeof word),
               __builtin_assume_aligned(from + at, sizeof word), sizeof word);
      }
    }
  });
  group.sync();
}

}  // namespace sundog::rma
