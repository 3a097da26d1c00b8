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

// For groups that have no better way than one copy after another.
template <Passing Side, class Group, class PieceOf>
SUNDOG_INLINE void copy_each(const Group& group, int count, std::size_t /*longest*/,
                             PieceOf piece_of) {
  SUNDOG_NO_UNROLL
  for (int i = 0; i < count; i++) {
    const Piece piece = piece_of(i);
    copy(group, piece.dest, piece.source, piece.bytes);
  }
}

// A set of buffers for reduce(): `count()` of them, of which buffer_of(i) is the i-th.
template <class BufferOf>
class Buffers {
 public:
  static constexpr bool kLastIsPassing = false;
  static constexpr bool kAreScaled = false;

  SUNDOG_INLINE Buffers(int count, BufferOf buffer_of) : count_(count), buffer_of_(buffer_of) {}

  SUNDOG_INLINE int count() const { return count_; }
  SUNDOG_INLINE auto operator()(int i) const { return buffer_of_(i); }

 private:
  int count_;
  BufferOf buffer_of_;
};

template <class BufferOf>
SUNDOG_INLINE Buffers<BufferOf> buffers(int count, BufferOf buffer_of) {
  return {count, buffer_of};
}

// Sources whose elements are multiplied by a factor as they are read.
template <class Sources>
struct Scaled : Sources {
  static constexpr bool kAreScaled = true;
  float factor;
};

// Destinations of which the last will not be used again soon. A flag would cost a GPU registers.
template <class BufferOf>
struct Outgoing : Buffers<BufferOf> {
  static constexpr bool kLastIsPassing = true;

  SUNDOG_INLINE Outgoing(int count, BufferOf buffer_of) : Buffers<BufferOf>(count, buffer_of) {}
};

}  // namespace sundog::arch
