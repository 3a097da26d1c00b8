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

// A range of bytes as a ragged head, a body of aligned 16-byte words, and a ragged tail.
struct Cut {
  std::size_t head;
  std::size_t body;

  static SUNDOG_INLINE Cut of(const void* start, std::size_t bytes) {
    const std::size_t head = lesser<std::size_t>(bytes, (0 - address_of(start)) % 16);
    return {head, (bytes - head) / 16 * 16};
  }
};

// Data that is only passing through is marked to leave the cache first.
template <Passing Side, class Word>
SUNDOG_INLINE Word load_word(const Word* from) {
#ifdef __CUDA_ARCH__
  if constexpr (Side == Passing::kSource) return __ldcs(from);
#endif
  return *from;
}

template <Passing Side, class Word>
SUNDOG_INLINE void store_word(Word* to, Word word) {
#ifdef __CUDA_ARCH__
  if constexpr (Side == Passing::kDest) return __stcs(to, word);
#endif
  *to = word;
}

// Words are dealt out in runs, one to a warp, of which each thread takes `Depth` that are a
// constant distance apart, so that their addresses cost no registers. This gives the first word of
// a thread's turn; turns count from its rank, by the group's size.
template <unsigned Depth, class Group, class Index>
SUNDOG_INLINE Index first_word(Index turn) {
  return turn / Group::kAbreast * (Depth * Group::kAbreast) + turn % Group::kAbreast;
}

template <std::size_t Width, Passing Side = Passing::kNeither, class Group>
SUNDOG_INLINE void copy_words(const Group& group, char* dest, const char* source,
                              std::size_t bytes) {
  using Word = typename WordOf<Width>::type;
  constexpr unsigned kDepth = 8;
  auto* to = reinterpret_cast<Word*>(dest);
  const auto* from = reinterpret_cast<const Word*>(source);
  const std::size_t words = bytes / Width;
  if (words <= group.size()) {  // a short copy is quicker spread over all the threads
    if (group.rank() < words) to[group.rank()] = from[group.rank()];
    return;
  }
  SUNDOG_NO_UNROLL
  for (std::size_t turn = group.rank();; turn += group.size()) {
    const std::size_t at = first_word<kDepth, Group>(turn);
    if (at >= words) return;
    const auto reach =
        static_cast<unsigned>(lesser<std::size_t>(words - at, kDepth * Group::kAbreast));
    Word run[kDepth] = {};  // or the assembler would keep old values alive, in case of no load
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) {
      if (i * Group::kAbreast < reach) run[i] = load_word<Side>(from + at + i * Group::kAbreast);
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) {
      if (i * Group::kAbreast < reach) store_word<Side>(to + at + i * Group::kAbreast, run[i]);
    }
  }
}

// The 16 bytes that begin `skew` bytes into two neighbouring words.
SUNDOG_INLINE uint4 straddle(uint4 low, uint4 high, unsigned skew) {
  std::uint32_t parts[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  SUNDOG_UNROLL
  for (unsigned i = 0; i < 6; i++) parts[i] = (skew & 8) != 0 ? parts[i + 2] : parts[i];
  SUNDOG_UNROLL
  for (unsigned i = 0; i < 5; i++) parts[i] = (skew & 4) != 0 ? parts[i + 1] : parts[i];
  SUNDOG_UNROLL
  for (unsigned i = 0; i < 4; i++) {
    parts[i] =
        static_cast<std::uint32_t>((std::uint64_t{parts[i + 1]} << 32 | parts[i]) >> skew % 4 * 8);
  }
  return {parts[0], parts[1], parts[2], parts[3]};
}

// For an aligned destination and a source that is not. It reads the whole words round the source,
// each twice; the second time is from the L1 cache.
template <Passing Side, unsigned Depth, class Group>
SUNDOG_INLINE void copy_skewed(const Group& group, char* dest, const char* source,
                               std::size_t bytes) {
  const auto skew = static_cast<unsigned>(address_of(source) % 16);
  auto* to = reinterpret_cast<uint4*>(dest);
  const auto* from = reinterpret_cast<const uint4*>(source - skew);
  const std::size_t words = bytes / 16;
  SUNDOG_NO_UNROLL
  for (std::size_t turn = group.rank();; turn += group.size()) {
    const std::size_t at = first_word<Depth, Group>(turn);
    if (at >= words) return;
    const auto reach =
        static_cast<unsigned>(lesser<std::size_t>(words - at, Depth * Group::kAbreast));
    uint4 pairs[Depth][2] = {};
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * Group::kAbreast >= reach) continue;
      pairs[i][0] = from[at + i * Group::kAbreast];
      pairs[i][1] = from[at + i * Group::kAbreast + 1];
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * Group::kAbreast >= reach) continue;
      store_word<Side>(to + at + i * Group::kAbreast, straddle(pairs[i][0], pairs[i][1], skew));
    }
  }
}

// Does all of a copy that is not of whole aligned words, except for a body that is aligned alike on
// both sides. It returns where that is.
template <Passing Side, unsigned SkewedDepth, class Group>
SUNDOG_INLINE Cut copy_ragged(char* to, const char* from, std::size_t bytes) {
  const Group group{};
  const bool has_whole_words = (address_of(to) | address_of(from) | bytes) % 4 == 0;
  const unsigned margin = (address_of(to) ^ address_of(from)) % 16 != 0 ? 16 : 0;
  Cut cut{0, 0};
  // A body of 16-byte words, unless one round of narrow ones does it all.
  if (bytes > group.size() * (has_whole_words ? 32 : 8) && bytes >= 48) {
    cut = Cut::of(to, bytes - 2 * margin);
    cut.head += margin;
  }
  SUNDOG_NO_UNROLL
  for (unsigned is_tail = 0; is_tail < 2; is_tail++) {
    const std::size_t at = is_tail * (cut.head + cut.body);
    const auto length = static_cast<unsigned>(is_tail ? bytes - at : cut.head);
    has_whole_words ? copy_words<4>(group, to + at, from + at, length)
                    : copy_words<1>(group, to + at, from + at, length);
  }
  if (margin == 0) return cut;
  copy_skewed<Side, SkewedDepth>(group, to + cut.head, from + cut.head, cut.body);
  return {0, 0};
}

template <class Group>
static SUNDOG_APART Cut copy_ragged_apart(char* to, const char* from, std::size_t bytes) {
#if defined(__CUDA_ARCH__) && defined(__CUDACC_RDC__)
  asm volatile("" : "+l"(to), "+l"(from), "+l"(bytes));  // inlined here, so hide what is constant
#endif
  return copy_ragged<Passing::kNeither, 2, Group>(to, from, bytes);
}

template <Passing Side = Passing::kNeither, bool IsLean = false, class Group>
SUNDOG_INLINE void copy(const Group& group, void* dest, const void* source, std::size_t bytes) {
  if (dest == source) return;
  auto* to = static_cast<char*>(dest);
  const auto* from = static_cast<const char*>(source);
  if ((address_of(to) | address_of(from) | bytes) % 16 != 0) {
    Cut left{};
    if constexpr (IsLean) {
      left = copy_ragged_apart<Group>(to, from, bytes);
    } else {
      // Only the library's kernels pass data through, and their launch bounds leave room for more.
      left = copy_ragged < Side, Side == Passing::kNeither ? 3 : 4, Group > (to, from, bytes);
    }
    if (left.body == 0) return;
    to += left.head;
    from += left.head;
    bytes = left.body;
  }
  copy_words<16, Side>(group, to, from, bytes);
}

// For a put or a get, which must fit a block of 1,024 threads with 64 registers each. Inlined, the
// ragged cases' arithmetic would be hoisted out of the program's loop and held in registers. But a
// call's registers come on top of its caller's, so a collective, which holds many, does not call.
template <class Group>
SUNDOG_INLINE void copy_leanly(const Group& group, void* dest, const void* source,
                               std::size_t bytes) {
  copy<Passing::kNeither, /*IsLean=*/true>(group, dest, source, bytes);
}

// A whole run of aligned words, by a whole warp, with none of the tests of copy().
template <Passing Side>
SUNDOG_INLINE void copy_run(char* dest, const char* source) {
  constexpr unsigned kDepth = kRunBytes / sizeof(uint4) / 32;
  auto* to = reinterpret_cast<uint4*>(dest) + Warp::rank();
  const auto* from = reinterpret_cast<const uint4*>(source) + Warp::rank();
  uint4 run[kDepth];
  SUNDOG_UNROLL
  for (unsigned i = 0; i < kDepth; i++) run[i] = load_word<Side>(from + 32 * i);
  SUNDOG_UNROLL
  for (unsigned i = 0; i < kDepth; i++) store_word<Side>(to + 32 * i, run[i]);
}

// Makes `count` copies, none longer than `longest`, for a block of whole warps. Each warp takes a
// run at a time from any of them, so that short copies do not queue behind each other.
template <Passing Side, class PieceOf>
SUNDOG_INLINE void copy_each(const Block& block, int count, unsigned longest, PieceOf piece_of) {
  const unsigned runs = divide_up(longest, kRunBytes);
  SUNDOG_NO_UNROLL
  for (unsigned job = block.rank() / 32; job < count * runs; job += block.size() / 32) {
    const Piece piece = piece_of(static_cast<int>(job / runs));
    const unsigned at = job % runs * kRunBytes;
    if (at >= piece.bytes) continue;
    char* const to = piece.dest + at;
    const char* const from = piece.source + at;
    if (piece.bytes - at >= kRunBytes && (address_of(to) | address_of(from)) % 16 == 0) {
      copy_run<Side>(to, from);
    } else {
      copy<Side>(Warp{block}, to, from, lesser(kRunBytes, piece.bytes - at));
    }
  }
}

// The loads that a thread of a reduction has in flight: so many words from each of so many sources,
// or so many single elements where the sources are not aligned alike.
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
  constexpr int kSourcesAtOnce = Width == 16 ? Loads::kSources : 1;
  const unsigned words = bytes / Width;
  SUNDOG_NO_UNROLL
  for (unsigned turn = Group::rank();; turn += Group::size()) {
    const unsigned first = first_word<kDepth, Group>(turn);
    if (first >= words) return;
    const std::size_t at = offset + first * Width;
    const auto exists = [&](unsigned i) { return i * Group::kAbreast < words - first; };
    Accumulator<Static, Width> accumulators[kDepth] = {};
    SUNDOG_NO_UNROLL
    for (int batch = 0; batch < sources.count(); batch += kSourcesAtOnce) {
      Word runs[kSourcesAtOnce][kDepth] = {};
      SUNDOG_UNROLL
      for (int k = 0; k < kSourcesAtOnce; k++) {
        const int source = lesser(batch + k, sources.count() - 1);
        const auto* from = reinterpret_cast<const Word*>(sources(source) + at);
        SUNDOG_UNROLL
        for (unsigned i = 0; i < kDepth; i++) {
          if (source == batch + k && exists(i)) runs[k][i] = from[i * Group::kAbreast];
        }
      }
      SUNDOG_UNROLL
      for (int k = 0; k < kSourcesAtOnce; k++) {
        if (batch + k >= sources.count()) break;
        SUNDOG_UNROLL
        for (unsigned i = 0; i < kDepth; i++) {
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
  if constexpr (Loads::kSources > 2 && sizeof(typename Static::Element) >= 4) {
    if (sources.count() == 2) {
      const Buffers pair(2, [&](int i) { return sources(i); });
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
// inlined, for a known reduction and for sources that are aligned alike.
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
  char* dests[kMaxStreamTeam];
  const char* sources[kMaxStreamTeam];

  static SUNDOG_INLINE SharedOperands& of_block() {
    __shared__ SharedOperands operands;
    return operands;
  }
};

template <class Static>
SUNDOG_APART void reduce_shared_operands(bool are_aligned_alike) {
  const SharedOperands& operands = SharedOperands::of_block();
  reduce_tiles<Static, InFlight<2, 2, 8>, Block>(
      Buffers(operands.dest_count, [&](int i) { return operands.dests[i]; }),
      Buffers(operands.source_count, [&](int i) { return operands.sources[i]; }), operands.tiles,
      are_aligned_alike);
}

// The block must sync before it calls this again.
template <class Dests, class Sources>
SUNDOG_INLINE void reduce(const Block& block, Reduction reduction, Dests dests, Sources sources,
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

}  // namespace sundog::arch
