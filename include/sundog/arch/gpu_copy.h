// A copy by any group of GPU threads. A load takes hundreds of cycles, so its speed is the number
// of bytes in flight: each thread issues several 16-byte loads before it uses the first.
#pragma once

#include "sundog/arch/gpu.h"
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

// Words are dealt out in runs, one to a warp, of which each thread takes `Depth` that are a
// constant distance apart, so that their addresses cost no registers. This gives the first word of
// a thread's turn; turns count from its rank, by the group's size.
template <unsigned Depth, class Group, class Index>
SUNDOG_INLINE Index first_word(Index turn) {
  return turn / Group::kAbreast * (Depth * Group::kAbreast) + turn % Group::kAbreast;
}

template <std::size_t Width, class Group>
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
    const auto slot_map =
        static_cast<unsigned>(lesser<std::size_t>(words - at, kDepth * Group::kAbreast));
    Word run[kDepth] = {};  // or the assembler would keep old values alive, in case of no load
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) {
      if (i * Group::kAbreast < slot_map) run[i] = from[at + i * Group::kAbreast];
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < kDepth; i++) {
      if (i * Group::kAbreast < slot_map) to[at + i * Group::kAbreast] = run[i];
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
template <unsigned Depth, class Group>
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
    const auto slot_map =
        static_cast<unsigned>(lesser<std::size_t>(words - at, Depth * Group::kAbreast));
    uint4 pairs[Depth][2] = {};
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * Group::kAbreast >= slot_map) continue;
      pairs[i][0] = from[at + i * Group::kAbreast];
      pairs[i][1] = from[at + i * Group::kAbreast + 1];
    }
    SUNDOG_UNROLL
    for (unsigned i = 0; i < Depth; i++) {
      if (i * Group::kAbreast >= slot_map) continue;
      to[at + i * Group::kAbreast] = straddle(pairs[i][0], pairs[i][1], skew);
    }
  }
}

// Does all of a copy that is not of whole aligned words, except for a body that is aligned alike on
// both sides. It returns where that is.
template <unsigned SkewedDepth, class Group>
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
  copy_skewed<SkewedDepth>(group, to + cut.head, from + cut.head, cut.body);
  return {0, 0};
}

template <class Group>
static SUNDOG_APART Cut copy_ragged_apart(char* to, const char* from, std::size_t bytes) {
#if defined(SUNDOG_GPU_ARCH) && defined(__CUDACC_RDC__)
  asm volatile("" : "+l"(to), "+l"(from), "+l"(bytes));  // inlined here, so hide what is constant
#endif
  return copy_ragged<2, Group>(to, from, bytes);
}

template <bool IsLean = false, class Group>
SUNDOG_INLINE void copy(const Group& group, void* dest, const void* source, std::size_t bytes) {
  if (dest == source) return;
  auto* to = static_cast<char*>(dest);
  const auto* from = static_cast<const char*>(source);
  if ((address_of(to) | address_of(from) | bytes) % 16 != 0) {
    Cut left{};
    if constexpr (IsLean) {
      left = copy_ragged_apart<Group>(to, from, bytes);
    } else {
      left = copy_ragged<3, Group>(to, from, bytes);
    }
    if (left.body == 0) return;
    to += left.head;
    from += left.head;
    bytes = left.body;
  }
  copy_words<16>(group, to, from, bytes);
}

// For a put or a get, which must fit a block of 1,024 threads with 64 registers each. Inlined, the
// ragged cases' arithmetic would be hoisted out of the program's loop and held in registers. But a
// call's registers come on top of its caller's, so a collective, which holds many, does not call.
template <class Group>
SUNDOG_INLINE void copy_leanly(const Group& group, void* dest, const void* source,
                               std::size_t bytes) {
  copy</*IsLean=*/true>(group, dest, source, bytes);
}

}  // namespace sundog::arch
