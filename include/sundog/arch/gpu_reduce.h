// The GPU's reduce loops. As in a copy, each thread issues several loads before it uses the first.
#pragma once

#include "sundog/arch/gpu_runs.h"
#include "sundog/arch/scale.h"

namespace sundog::arch {

// The loads that a thread of a reduction has in flight: from each of so many sources, so many
// words, or so many single elements where they are not aligned alike.
template <int Sources, unsigned Words, unsigned Elements>
struct InFlight {
  static constexpr int kSources = Sources;
  static constexpr unsigned kWords = Words;
  static constexpr unsigned kElements = Elements;
};

// Stores a word of elements to an address that may be aligned only for one of them.
template <class Element, class Word>
SUNDOG_INLINE void store_elements(char* to, Word word) {
  if (sizeof word == sizeof(Element) || address_of(to) % sizeof word == 0) {
    *reinterpret_cast<Word*>(to) = word;
    return;
  }
  using Part = typename WordOf<sizeof(Element)>::type;
  Part parts[sizeof word / sizeof(Part)];
  memcpy(parts, &word, sizeof word);
  SUNDOG_UNROLL
  for (unsigned i = 0; i < sizeof word / sizeof(Part); i++)
    reinterpret_cast<Part*>(to)[i] = parts[i];
}

// Reduces the `bytes` at `offset` in words of `Width`. A thread reads a word from every source
// before it writes that word anywhere, which allows a reduction in place.
template <class Static, std::size_t Width, class Loads, class Group, class Dests, class Sources>
SUNDOG_INLINE void reduce_words(const Dests& dests, const Sources& sources, std::size_t offset,
                                unsigned bytes) {
  using Word = typename WordOf<Width>::type;
  // Each partial result takes a register, however narrow it is.
  constexpr unsigned kDepth =
      Width == 16 ? lesser<unsigned>(Loads::kWords, sizeof(typename Static::Element))
                  : Loads::kElements;
  const unsigned words = bytes / Width;
  // The last threads take a ragged end, while the first take the body.
  const unsigned first_turn = Width == 16 ? Group::rank() : Group::size() - 1 - Group::rank();
  SUNDOG_NO_UNROLL
  for (unsigned turn = first_turn;; turn += Group::size()) {
    const unsigned first = first_word<kDepth, Group>(turn);
    if (first >= words) return;
    const std::size_t at = offset + first * Width;
    const auto exists = [&](unsigned i) { return i * Group::kAbreast < words - first; };
    Accumulator<Static, Width> accumulators[kDepth] = {};
    SUNDOG_NO_UNROLL
    for (int batch = 0; batch < sources.count(); batch += Loads::kSources) {
      Word runs[Loads::kSources][kDepth] = {};
      SUNDOG_UNROLL
      for (int k = 0; k < Loads::kSources; k++) {
        const int source = lesser(batch + k, sources.count() - 1);
        const auto* from = reinterpret_cast<const Word*>(sources(source) + at);
        SUNDOG_UNROLL
        for (unsigned i = 0; i < kDepth; i++) {
          if (source == batch + k && exists(i)) runs[k][i] = from[i * Group::kAbreast];
        }
      }
      SUNDOG_UNROLL
      for (int k = 0; k < Loads::kSources; k++) {
        if (batch + k >= sources.count()) break;
        SUNDOG_UNROLL
        for (unsigned i = 0; i < kDepth; i++) {
          if constexpr (Sources::kAreScaled) {
            runs[k][i] = scale_floats<typename Static::Element>(runs[k][i], sources.factor);
          }
          k == 0 && batch == 0 ? accumulators[i].start(&runs[k][i])
                               : accumulators[i].add(&runs[k][i]);
        }
      }
    }
    Word run[kDepth];
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) accumulators[i].write(&run[i]);
    SUNDOG_NO_UNROLL
    for (int dest = 0; dest < dests.count(); dest++) {
      char* const to = dests(dest) + at;
      if constexpr (Width == 16 && Dests::kLastIsPassing) {
        if (dest == dests.count() - 1 && address_of(to) % Width == 0) {
          SUNDOG_UNROLL
          for (unsigned i = 0; i < kDepth; i++) {
            if (exists(i))
              store_word<Passing::kDest>(reinterpret_cast<Word*>(to) + i * Group::kAbreast, run[i]);
          }
          continue;
        }
      }
      SUNDOG_UNROLL
      for (unsigned i = 0; i < kDepth; i++) {
        if (exists(i))
          store_elements<typename Static::Element>(to + i * Group::kAbreast * Width, run[i]);
      }
    }
  }
}

// A pair leaves room for more words of each source, unless their partial results are many.
template <class Static, class Loads, class Group, class Dests, class Sources>
SUNDOG_INLINE void reduce_body(const Dests& dests, const Sources& sources, std::size_t offset,
                               unsigned bytes) {
  if constexpr (Loads::kSources > 2 && sizeof(typename Static::Element) >= 4 &&
                !Sources::kAreScaled) {
    if (sources.count() == 2) {
      const auto pair = buffers(2, [&](int i) { return sources(i); });
      return reduce_words<Static, 16, InFlight<2, 4, 1>, Group>(dests, pair, offset, bytes);
    }
  }
  reduce_words<Static, 16, Loads, Group>(dests, sources, offset, bytes);
}

template <class Static, class Loads, class Group, class Dests, class Sources>
SUNDOG_INLINE void reduce_tiles(Dests dests, Sources sources, Tiles tiles, bool are_aligned_alike) {
  tiles.for_each([&](std::size_t at, std::size_t bytes) SUNDOG_LAMBDA {
    Cut cut = Cut::of(sources(0) + at, bytes);
    if (!are_aligned_alike) cut.body = 0;
    const auto head = static_cast<unsigned>(cut.head);
    const auto tail = static_cast<unsigned>(cut.head + cut.body);
    reduce_body<Static, Loads, Group>(dests, sources, at + head, tail - head);
    SUNDOG_NO_UNROLL
    for (unsigned is_tail = 0; is_tail < 2; is_tail++) {
      reduce_words<Static, sizeof(typename Static::Element), Loads, Group>(
          dests, sources, at + is_tail * tail,
          is_tail ? static_cast<unsigned>(bytes) - tail : head);
    }
  });
}

// Reduces the tiles of each of the sources, in their order, into every destination. This form is
// inlined, for a known reduction, as in the kernels for sums, and for sources that are aligned
// alike.
template <class Group, class KnownReduction, class Dests, class Sources>
SUNDOG_INLINE void reduce(const Group& /*group*/, KnownReduction reduction, Dests dests,
                          Sources sources, Tiles tiles) {
  reduction.visit([&](auto known) SUNDOG_LAMBDA {
    reduce_tiles<decltype(known), InFlight<4, 2, 1>, Group>(dests, sources, tiles,
                                                            /*are_aligned_alike=*/true);
  });
}

// The arguments of a reduction that is known only at run time. Through these, all of the library's
// kernels share one loop for each type and operation: seventy inlined would take minutes to
// compile.
struct SharedOperands {
  Tiles tiles;
  int dest_count;
  int source_count;
  char* dests[kMaxGpuTeam];
  const char* sources[kMaxGpuTeam];

  static SUNDOG_INLINE SharedOperands& of_block() {
    __shared__ SharedOperands operands;
    return operands;
  }
};

template <class Static>
SUNDOG_APART void reduce_shared_operands(bool are_aligned_alike) {
  const SharedOperands& operands = SharedOperands::of_block();
  reduce_tiles<Static, InFlight<2, 2, 4>, Block>(
      buffers(operands.dest_count, [&](int i) { return operands.dests[i]; }),
      buffers(operands.source_count, [&](int i) { return operands.sources[i]; }), operands.tiles,
      are_aligned_alike);
}

// The block must sync before it calls this again.
template <class Dests, class Sources>
SUNDOG_INLINE void reduce(const FullBlock& block, Reduction reduction, Dests dests, Sources sources,
                          Tiles tiles) {
  SharedOperands& operands = SharedOperands::of_block();
  if (block.rank() == 0) {
    operands.tiles = tiles;
    operands.dest_count = dests.count();
    operands.source_count = sources.count();
  }
  const std::uintptr_t first = address_of(sources(0));
  std::uintptr_t skew = 0;
  for (int i = block.rank(); i < dests.count() || i < sources.count(); i += block.size()) {
    if (i < dests.count()) operands.dests[i] = dests(i);
    if (i < sources.count()) skew |= first ^ address_of(operands.sources[i] = sources(i));
  }
  const bool are_aligned_alike = block.all(skew % 16 == 0);
  reduction.visit([&](auto known) SUNDOG_LAMBDA {
    reduce_shared_operands<decltype(known)>(are_aligned_alike);
  });
}

// For sources that may be aligned in any way. A known sum of floats can also be an average. Any
// other scaling is the caller's to do.
template <class AnyReduction, class Dests, class Sources>
SUNDOG_INLINE void reduce_scaled(const FullBlock& block, AnyReduction reduction, Dests dests,
                                 Sources sources, Tiles tiles, const Scaling& scaling) {
  if constexpr (std::is_same<AnyReduction, Reduction>::value) {
    reduce(block, reduction, dests, sources, tiles);
  } else {
    reduction.visit([&](auto known) SUNDOG_LAMBDA {
      using Loads = InFlight<4, 2, 4>;
      std::uintptr_t skew = 0;
      for (int i = 1; i < sources.count(); i++)
        skew |= address_of(sources(0)) ^ address_of(sources(i));
      if (scaling.kind == Scaling::kNone) {
        return reduce_tiles<decltype(known), Loads, Block>(dests, sources, tiles, skew % 16 == 0);
      }
      const Scaled<Sources> shares{sources, 1 / static_cast<float>(scaling.value)};
      reduce_tiles<decltype(known), Loads, Block>(dests, shares, tiles, skew % 16 == 0);
    });
  }
}

}  // namespace sundog::arch
