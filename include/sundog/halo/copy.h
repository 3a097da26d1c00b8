// Copying boxes of cells between fields and messages, by a block of GPU threads or a CPU thread.
#pragma once

#ifndef __CUDACC__
#include <span>
#endif

#include "sundog/halo/view.h"

namespace sundog::halo {

// One end of a copy: a field or a message, and which of a box's layouts holds there.
struct Buffer {
  char* start;
  Side side;
};

#ifdef __CUDACC__

// A thread has this many loads in flight, since it would wait as long for one.
constexpr unsigned kLoadsAhead = 4;

template <class Word, class Group>
SUNDOG_INLINE void copy_words(const Group& group, const Box& box, Buffer to, Buffer from) {
  const Layout dest = box.sides[to.side];
  const Layout source = box.sides[from.side];
  const std::uint32_t row_bytes = box.row_bytes;
  const std::uint32_t rows = box.rows;
  const std::uint32_t end = box.end;
  const std::uint32_t stride = group.size() * sizeof(Word);
  SUNDOG_NO_UNROLL
  for (std::uint32_t first = box.begin + group.rank() * sizeof(Word); first < end;
       first += kLoadsAhead * stride) {
    Word words[kLoadsAhead];
    char* places[kLoadsAhead];
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kLoadsAhead; i++) {
      const std::uint32_t at = first + i * stride;
      if (at >= end) break;
      const auto offset_in = [&](const Layout& layout) {
        const std::uint32_t row = at / row_bytes;
        return layout.offset + row / rows * layout.plane_pitch + row % rows * layout.row_pitch +
               at % row_bytes;
      };
      words[i] = *reinterpret_cast<const Word*>(from.start + offset_in(source));
      places[i] = to.start + offset_in(dest);
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kLoadsAhead; i++) {
      if (first + i * stride < end) *reinterpret_cast<Word*>(places[i]) = words[i];
    }
  }
}

// By the largest words that keep every access aligned.
template <class Group>
SUNDOG_INLINE void copy(const Group& group, const Box& box, Buffer to, Buffer from) {
  const auto bits_of = [&](Buffer buffer) {
    const Layout& layout = box.sides[buffer.side];
    return arch::address_of(buffer.start + layout.offset) | layout.row_pitch | layout.plane_pitch;
  };
  const std::uintptr_t bits = bits_of(to) | bits_of(from) | box.row_bytes;
  if (bits % sizeof(arch::WordPair) == 0) return copy_words<arch::WordPair>(group, box, to, from);
  arch::with_word(bits & (0 - bits), [&](auto word) SUNDOG_LAMBDA {
    copy_words<decltype(word)>(group, box, to, from);
  });
}

#else

// With a constant for `bytes`, a row is one or two vector moves and no call.
template <class Bytes>
void copy_rows(char* to, std::size_t to_pitch, const char* from, std::size_t from_pitch,
               std::uint32_t rows, Bytes bytes) {
  for (; rows > 0; rows--, to += to_pitch, from += from_pitch) std::memcpy(to, from, bytes);
}

inline void copy_plane(const Box& box, std::size_t plane, Buffer to, Buffer from) {
  const Layout& dest = box.sides[to.side];
  const Layout& source = box.sides[from.side];
  const auto copy = [&](auto bytes) {
    copy_rows(to.start + dest.offset + plane * dest.plane_pitch, dest.row_pitch,
              from.start + source.offset + plane * source.plane_pitch, source.row_pitch, box.rows,
              bytes);
  };
  switch (box.row_bytes) {
    case 4:
      return copy(std::integral_constant<std::size_t, 4>());
    case 8:
      return copy(std::integral_constant<std::size_t, 8>());
    case 16:
      return copy(std::integral_constant<std::size_t, 16>());
    case 32:
      return copy(std::integral_constant<std::size_t, 32>());
    default:
      return copy(box.row_bytes);
  }
}

// Plane by plane. The two faces of the last axis have their cells in the same cache lines and
// pages, which are thus fetched once.
inline void copy(const arch::Cpu& /*cpu*/, std::span<const Box> boxes, Buffer to, Buffer from) {
  std::uint32_t planes = 0;
  for (const Box& box : boxes) planes = std::max(planes, box.planes);
  for (std::uint32_t plane = 0; plane < planes; plane++) {
    for (const Box& box : boxes) {
      if (plane < box.planes) copy_plane(box, plane, to, from);
    }
  }
}

#endif

}  // namespace sundog::halo
