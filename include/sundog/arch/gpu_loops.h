// The GPU's copy and reduce loops. A load takes hundreds of cycles, so their speed is the number of
// bytes in flight: each thread issues several 16-byte loads before it uses the first.
#pragma once

#include "sundog/arch/gpu.h"
#include "sundog/arch/reduction.h"
#include "sundog/arch/tiles.h"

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

// Words are dealt out in runs, one to a warp, of which each thread takes `Depth` that are a
// constant distance apart. Their addresses then cost no registers, which matters in kernels that
// have only
// 64. This gives the first word of a thread's turn; turns count from its rank, by the group's size.
template <unsigned Depth, class Group, class Index>
SUNDOG_INLINE Index first_word(Index turn) {
  return turn / Group::kAbreast * (Depth * Group::kAbreast) + turn % Group::kAbreast;
}

template <std::size_t Width, class Group>
SUNDOG_INLINE void copy_words(const Group& group, char* dest, const char* source,
                              std::size_t bytes) {
  using Word = typename WordOf<Width>::type;
  constexpr unsigned kDepth = 8;
  constexpr unsigned kRun = kDepth * Group::kAbreast;
  auto* to = reinterpret_cast<Word*>(dest);
  const auto* from = reinterpret_cast<const Word*>(source);
  const std::size_t words = bytes / Width;
  // A short copy is quicker spread over all the threads.
  const std::size_t in_runs = words > group.size() ? words / kRun * kRun : 0;
  SUNDOG_NO_UNROLL
  for (std::size_t turn = group.rank(); turn < in_runs / kDepth; turn += group.size()) {
    const std::size_t at = first_word<kDepth, Group>(turn);
    Word run[kDepth];
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) run[i] = from[at + i * Group::kAbreast];
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) to[at + i * Group::kAbreast] = run[i];
  }
  SUNDOG_NO_UNROLL
  for (std::size_t at = in_runs + group.rank(); at < words; at += group.size()) to[at] = from[at];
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
    copy_words<16>(group, to + cut.head, from + cut.head, cut.body);
  } else if (width == 8) {
    copy_words<8>(group, to + cut.head, from + cut.head, cut.body);
  } else if (width == 4) {
    copy_words<4>(group, to + cut.head, from + cut.head, cut.body);
  } else {
    copy_words<1>(group, to, from, bytes);
  }
  SUNDOG_NO_UNROLL
  for (std::size_t i = group.rank(); i < bytes - cut.body; i += group.size()) {
    to[cut.ragged(i)] = from[cut.ragged(i)];
  }
}

// Reduces the `bytes` at `offset` in words of `Width`. A thread reads a word from every source
// before it writes that word anywhere, which allows a reduction in place.
template <class Static, std::size_t Width, class Group, class Dests, class Sources>
SUNDOG_INLINE void reduce_words(const Dests& dests, const Sources& sources, std::size_t offset,
                                unsigned bytes) {
  using Word = typename WordOf<Width>::type;
  // Each partial result takes a register, however narrow it is.
  constexpr unsigned kDepth = lesser<unsigned>(4, 16 * sizeof(typename Static::Element) / Width);
  const unsigned words = bytes / Width;
  SUNDOG_NO_UNROLL
  for (unsigned turn = Group::rank();; turn += Group::size()) {
    const unsigned first = first_word<kDepth, Group>(turn);
    if (first >= words) return;
    const std::size_t at = offset + first * Width;
    const auto exists = [&](unsigned i) { return i * Group::kAbreast < words - first; };
    Accumulator<Static, Width> accumulators[kDepth];
    Word run[kDepth] = {};
    const auto load = [&](int source) SUNDOG_LAMBDA {
      const auto* from = reinterpret_cast<const Word*>(sources(source) + at);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) {
        if (exists(i)) run[i] = from[i * Group::kAbreast];
      }
    };
    load(0);
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) accumulators[i].start(&run[i]);
    SUNDOG_NO_UNROLL
    for (int source = 1; source < sources.count(); source++) {
      load(source);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) accumulators[i].add(&run[i]);
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) accumulators[i].write(&run[i]);
    SUNDOG_NO_UNROLL
    for (int dest = 0; dest < dests.count(); dest++) {
      auto* to = reinterpret_cast<Word*>(dests(dest) + at);
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) {
        if (exists(i)) to[i * Group::kAbreast] = run[i];
      }
    }
  }
}

template <class Static, class Group, class Dests, class Sources>
SUNDOG_INLINE void reduce_tiles(Dests dests, Sources sources, Tiles tiles) {
  tiles.for_each([&](std::size_t at, std::size_t bytes) SUNDOG_LAMBDA {
    Cut cut(dests(0) + at, bytes, 16);
    if ((address_of(dests(0)) ^ address_of(sources(0))) % 16 != 0) cut.body = 0;
    const auto head = static_cast<unsigned>(cut.head);
    const auto tail = static_cast<unsigned>(cut.head + cut.body);
    reduce_words<Static, 16, Group>(dests, sources, at + head, tail - head);
    SUNDOG_NO_UNROLL
    for (unsigned is_tail = 0; is_tail < 2; is_tail++) {
      reduce_words<Static, sizeof(typename Static::Element), Group>(
          dests, sources, at + is_tail * tail,
          is_tail ? static_cast<unsigned>(bytes) - tail : head);
    }
  });
}

// For a kernel that serves every reduction: some sixty loops inlined would take minutes to compile.
template <class Static, class Group, class Dests, class Sources>
__device__ __noinline__ void call_reduce_tiles(Dests dests, Sources sources, Tiles tiles) {
  reduce_tiles<Static, Group>(dests, sources, tiles);
}

// Reduces the tiles of each of the sources, in their order, into every destination. The Buffers
// of each set are aligned alike.
template <class Group, class AnyReduction, class Dests, class Sources>
SUNDOG_INLINE void reduce(const Group& /*group*/, AnyReduction reduction, Dests dests,
                          Sources sources, Tiles tiles) {
  reduction.visit([&](auto known) SUNDOG_LAMBDA {
    if constexpr (std::is_same_v<AnyReduction, Reduction>) {
      call_reduce_tiles<decltype(known), Group>(dests, sources, tiles);
    } else {
      reduce_tiles<decltype(known), Group>(dests, sources, tiles);
    }
  });
}

}  // namespace sundog::arch
