#pragma once

#include "sundog/arch/compiler.h"

namespace sundog::arch {

// The part of a range of bytes that falls to one group: tiles of one size, evenly spaced.
struct Tiles {
  std::size_t first;
  std::size_t size;
  std::size_t step;
  std::size_t end;

  static SUNDOG_INLINE Tiles whole(std::size_t bytes) { return {0, bytes, bytes, bytes}; }

  // One of several equal shares. No two write to one cache line.
  static SUNDOG_INLINE Tiles share(std::size_t bytes, std::size_t index, std::size_t shares,
                                   std::size_t largest) {
    std::size_t even = divide_up(bytes, shares);
    if (even > largest) even = divide_up(even, divide_up(even, largest));  // as many tiles for each
    const std::size_t size = lesser(round_up(even, std::size_t{128}), largest);
    return {index * size, size, shares * size, bytes};
  }

  SUNDOG_INLINE std::size_t length(std::size_t at) const { return lesser(size, end - at); }

  // Calls visit(offset, length).
  template <class Visit>
  SUNDOG_INLINE void for_each(Visit visit) const {
    SUNDOG_NO_UNROLL
    for (std::size_t at = first; at < end; at += step) visit(at, length(at));
  }
};

// The side of a copy that will not be used again soon, and so should not push others out of a
// cache.
enum class Passing { kNeither, kSource, kDest };

// One of several copies for copy_each().
struct Piece {
  char* dest;
  const char* source;
  std::size_t bytes;
};

// A set of buffers for reduce(): `count()` of them, of which buffer_of(i) is the i-th. A
// destination may be named as `passing`.
template <class BufferOf>
class Buffers {
 public:
  SUNDOG_INLINE Buffers(int count, BufferOf buffer_of, int passing = -1)
      : count_(count), passing_(passing), buffer_of_(buffer_of) {}

  SUNDOG_INLINE int count() const { return count_; }
  SUNDOG_INLINE bool is_passing(int i) const { return passing_ >= 0 && i == passing_; }
  SUNDOG_INLINE auto operator()(int i) const { return buffer_of_(i); }

 private:
  int count_;
  int passing_;
  BufferOf buffer_of_;
};

}  // namespace sundog::arch
