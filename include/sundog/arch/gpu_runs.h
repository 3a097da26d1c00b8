// Copies in the library's own kernels, whose blocks are of whole warps with registers to spare.
#pragma once

#include "sundog/arch/gpu_copy.h"

namespace sundog::arch {

// Data that is only passing through is marked to leave the cache first.
template <Passing Side, class Word>
SUNDOG_INLINE Word load_word(const Word* from) {
#ifdef SUNDOG_GPU_ARCH
  if constexpr (Side == Passing::kSource) return __ldcs(from);
#endif
  return *from;
}

template <Passing Side, class Word>
SUNDOG_INLINE void store_word(Word* to, Word word) {
#ifdef SUNDOG_GPU_ARCH
  if constexpr (Side == Passing::kDest) return __stcs(to, word);
#endif
  *to = word;
}

// A warp moves a run in one round trip: all of its loads come before any store.
constexpr unsigned kRunDepth = kRunBytes / sizeof(uint4) / 32;

// Nearly all runs are whole and aligned, and this is 2% faster for them than what follows.
template <Passing Side>
SUNDOG_INLINE void copy_whole_run(char* dest, const char* source) {
  auto* to = reinterpret_cast<uint4*>(dest) + Warp::rank();
  const auto* from = reinterpret_cast<const uint4*>(source) + Warp::rank();
  uint4 run[kRunDepth];
  SUNDOG_UNROLL
  for (unsigned i = 0; i < kRunDepth; i++) run[i] = load_word<Side>(from + 32 * i);
  SUNDOG_UNROLL
  for (unsigned i = 0; i < kRunDepth; i++) store_word<Side>(to + 32 * i, run[i]);
}

// The word after this thread's `own`: its neighbour's, or for the last thread the first's `later`
// one. The CPU target, where a shuffle is dear, loads it again from `address`, unless that is null.
SUNDOG_INLINE uint4 next_word([[maybe_unused]] uint4 own, [[maybe_unused]] uint4 later,
                              [[maybe_unused]] const uint4* address) {
#ifdef SUNDOG_GPU_ARCH
  const uint4 given = Warp::rank() == 0 ? later : own;
  const auto take = [](unsigned part) { return shuffle(part, Warp::rank() + 1); };
  return {take(given.x), take(given.y), take(given.z), take(given.w)};
#else
  return address != nullptr ? *address : uint4{};
#endif
}

// The body is stored in aligned words. If the source is aligned otherwise, the body leaves a
// margin, so that the whole words round it lie in the source. Either end is then under 32 bytes:
// one for each thread.
template <Passing Side>
SUNDOG_INLINE void copy_any_run(char* dest, const char* source, unsigned bytes) {
  const unsigned rank = Warp::rank();
  const auto skew = static_cast<unsigned>(address_of(source) - address_of(dest)) % 16;
  const unsigned margin = skew != 0 ? 16 : 0;
  const unsigned head = lesser(bytes, static_cast<unsigned>(0 - address_of(dest)) % 16 + margin);
  const unsigned words = (bytes - lesser(bytes, head + margin)) / 16;
  const unsigned in_tail = head + 16 * words + rank;
  auto* to = reinterpret_cast<uint4*>(dest + head) + rank;
  const auto* from = reinterpret_cast<const uint4*>(source + head - skew) + rank;

  const char of_head = rank < head ? source[rank] : char{};
  const char of_tail = in_tail < bytes ? source[in_tail] : char{};
  const unsigned loads = words != 0 && skew != 0 ? words + 1 : words;
  uint4 run[kRunDepth + 1] = {};
  SUNDOG_UNROLL
  for (unsigned i = 0; i < kRunDepth; i++) {
    if (rank + 32 * i < loads) run[i] = load_word<Side>(from + 32 * i);
  }
  // Two loops, so that an aligned run does not have to jump over the long code of a skewed one.
  if (skew == 0) {
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kRunDepth; i++) {
      if (rank + 32 * i < words) store_word<Side>(to + 32 * i, run[i]);
    }
  } else {
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kRunDepth && 32 * i < words; i++) {
      const bool exists = rank + 32 * i < words;
      const uint4 next = next_word(run[i], run[i + 1], exists ? from + 32 * i + 1 : nullptr);
      if (exists) store_word<Side>(to + 32 * i, straddle(run[i], next, skew));
    }
  }
  if (rank < head) dest[rank] = of_head;
  if (in_tail < bytes) dest[in_tail] = of_tail;
}

// Each warp takes a run at a time from any of the copies, so short ones do not queue behind each
// other.
template <Passing Side, class PieceOf>
SUNDOG_INLINE void copy_each(const FullBlock& block, int count, std::size_t longest,
                             PieceOf piece_of) {
  const unsigned runs = divide_up(static_cast<unsigned>(longest), kRunBytes);
  SUNDOG_NO_UNROLL
  for (unsigned job = block.rank() / 32; job < count * runs; job += block.size() / 32) {
    const Piece piece = piece_of(static_cast<int>(job / runs));
    const auto bytes = static_cast<unsigned>(piece.bytes);
    const unsigned at = job % runs * kRunBytes;
    if (at >= bytes || piece.dest == piece.source) continue;
    char* const to = piece.dest + at;
    const char* const from = piece.source + at;
    if (bytes - at >= kRunBytes && (address_of(to) | address_of(from)) % 16 == 0) {
      copy_whole_run<Side>(to, from);
    } else {
      copy_any_run<Side>(to, from, lesser(kRunBytes, bytes - at));
    }
  }
}

}  // namespace sundog::arch
