// The GPU's copy and reduce loops. A load takes hundreds of cycles, so their speed is the number of
// bytes in flight: each thread issues several 16-byte loads before it uses the first.
#pragma once

#include "sundog/arch/gpu.h"
#include "sundog/arch/reduction.h"

namespace sundog::arch {

template <std::size_t Bytes>
struct WordOf {
  using type = std::conditional_t<
      Bytes == 16, uint4,
      std::conditional_t<Bytes == 8, std::uint64_t,
                         std::conditional_t<Bytes == 4, std::uint32_t,
                                            std::conditional_t<Bytes == 2, std::uint16_t, char>>>>;
};

// A range of bytes as a ragged head, a body of whole aligned words, and a ragged tail.
struct Cut {
  std::size_t head;
  std::size_t body;

  SUNDOG_INLINE Cut(const void* start, std::size_t bytes, std::size_t width)
      : head(lesser(bytes, (0 - address_of(start)) & (width - 1))),
        body((bytes - head) & ~(width - 1)) {}

  // Where byte `i` of the head and the tail, taken together, lies in the range.
  SUNDOG_INLINE std::size_t ragged(std::size_t i) const { return i < head ? i : i + body; }
};

template <std::size_t Width, unsigned Depth, class Group>
SUNDOG_INLINE void copy_words(const Group& group, char* dest, const char* source,
                              std::size_t bytes) {
  using Word = typename WordOf<Width>::type;
  const unsigned step = group.size();
  auto* to = reinterpret_cast<Word*>(dest) + group.rank();
  const auto* from = reinterpret_cast<const Word*>(source) + group.rank();
  auto left = static_cast<std::ptrdiff_t>(bytes / Width - group.rank());
  SUNDOG_NO_UNROLL
  for (; left > 0; left -= Depth * step, to += Depth * step, from += Depth * step) {
    const auto reach = static_cast<unsigned>(lesser<std::ptrdiff_t>(left, Depth * step));
    Word words[Depth];
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * step < reach) words[i] = from[i * step];
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * step < reach) to[i * step] = words[i];
    }
  }
}

template <class Group>
SUNDOG_INLINE void copy(const Group& group, void* dest, const void* source, std::size_t bytes) {
  if (dest == source) return;
  auto* to = static_cast<char*>(dest);
  const auto* from = static_cast<const char*>(source);
  const std::uintptr_t skew = address_of(to) ^ address_of(from);
  const std::size_t width = skew % 16 == 0 ? 16 : skew % 8 == 0 ? 8 : skew % 4 == 0 ? 4 : 1;
  const Cut cut(to, bytes, width);
  if (width == 16) {
    copy_words<16, 8>(group, to + cut.head, from + cut.head, cut.body);
  } else if (width == 8) {
    copy_words<8, 8>(group, to + cut.head, from + cut.head, cut.body);
  } else if (width == 4) {
    copy_words<4, 8>(group, to + cut.head, from + cut.head, cut.body);
  } else {
    copy_words<1, 8>(group, to, from, bytes);
  }
  SUNDOG_NO_UNROLL
  for (std::size_t i = group.rank(); i < bytes - cut.body; i += group.size()) {
    to[cut.ragged(i)] = from[cut.ragged(i)];
  }
}

// Reduces `bytes` in words of `Width`, where `place(i)` is the offset of byte i. A thread reads a
// word from every source before it writes that word anywhere, which allows a reduction in place.
template <class Static, std::size_t Width, class Group, class DestOf, class SourceOf, class Place>
SUNDOG_INLINE void reduce_words(int dest_count, DestOf dest_of, int source_count,
                                SourceOf source_of, unsigned bytes, Place place) {
  using Word = typename WordOf<Width>::type;
  // Each partial result takes a register, however narrow it is.
  constexpr unsigned kDepth = lesser<unsigned>(4, 16 * sizeof(typename Static::Element) / Width);
  const unsigned step = Group::size() * Width;
  SUNDOG_NO_UNROLL
  for (unsigned at = Group::rank() * Width; at < bytes; at += kDepth * step) {
    Accumulator<Static, Width> accumulators[kDepth];
    Word words[kDepth];
    const auto load = [&](int source) SUNDOG_LAMBDA {
      const char* from = source_of(source);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) {
        // A load past the end repeats the first, which is cheaper than skipping it.
        const unsigned offset = at + i * step < bytes ? at + i * step : at;
        words[i] = *reinterpret_cast<const Word*>(from + place(offset));
      }
    };
    load(0);
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) accumulators[i].start(&words[i]);
    SUNDOG_NO_UNROLL
    for (int source = 1; source < source_count; source++) {
      load(source);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) accumulators[i].add(&words[i]);
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) accumulators[i].write(&words[i]);
    SUNDOG_NO_UNROLL
    for (int dest = 0; dest < dest_count; dest++) {
      char* to = dest_of(dest);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) {
        if (at + i * step < bytes) *reinterpret_cast<Word*>(to + place(at + i * step)) = words[i];
      }
    }
  }
}

template <class Static, class Group, class DestOf, class SourceOf>
SUNDOG_INLINE void reduce_tile(int dest_count, DestOf dest_of, int source_count, SourceOf source_of,
                               unsigned bytes) {
  Cut cut(dest_of(0), bytes, 16);
  if ((address_of(dest_of(0)) ^ address_of(source_of(0))) % 16 != 0) cut.body = 0;
  const auto head = static_cast<unsigned>(cut.head);
  const auto body = static_cast<unsigned>(cut.body);
  reduce_words<Static, 16, Group>(dest_count, dest_of, source_count, source_of, body,
                                  [=](unsigned i) { return head + i; });
  reduce_words<Static, sizeof(typename Static::Element), Group>(
      dest_count, dest_of, source_count, source_of, bytes - body,
      [=](unsigned i) { return i < head ? i : i + body; });
}

// For a kernel that serves every reduction: some sixty loops inlined would take minutes to compile.
template <class Static, class Group, class... Arguments>
__device__ __noinline__ void call_reduce_tile(Arguments... arguments) {
  reduce_tile<Static, Group>(arguments...);
}

// Reduces one tile from each of the sources, in their order, into every destination. The sources
// are aligned alike, and so are the destinations.
template <class Group, class AnyReduction, class DestOf, class SourceOf>
SUNDOG_INLINE void reduce(const Group& /*group*/, AnyReduction reduction, int dest_count,
                          DestOf dest_of, int source_count, SourceOf source_of, std::size_t bytes) {
  const auto length = static_cast<unsigned>(bytes);
  reduction.visit([&](auto known) SUNDOG_LAMBDA {
    using Static = decltype(known);
    if constexpr (std::is_same_v<AnyReduction, Reduction>) {
      call_reduce_tile<Static, Group>(dest_count, dest_of, source_count, source_of, length);
    } else {
      reduce_tile<Static, Group>(dest_count, dest_of, source_count, source_of, length);
    }
  });
}

}  // namespace sundog::arch
