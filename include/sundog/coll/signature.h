#pragma once

#include "sundog/coll/call.h"

namespace sundog::coll {

// All that the PEs of a collective must agree on. It packs into two words, whose low bits are left
// for the flag.
struct Signature {
  static constexpr std::uint64_t kFlagMask = 0xffff;
  static constexpr std::uint64_t kMaxCount = (std::uint64_t{1} << 48) - 1;

  Kind kind;
  arch::Reduction reduction;
  Algorithm algorithm;
  std::uint16_t root;
  arch::Scaling::Kind scaling;
  std::uint16_t placement;  // a hash of the offsets of the buffers that peers will touch
  std::uint64_t count;

  static SUNDOG_INLINE Signature of(const TeamView& team, const Call& call, Algorithm algorithm) {
    std::uint64_t offsets = 0;
    if (algorithm == Algorithm::kDirect || algorithm == Algorithm::kLeader) {
      // In a direct gather each PE stores its own source to its peers, so it may lie anywhere.
      const bool source_is_private =
          call.gathers() && (algorithm == Algorithm::kDirect || call.is_nested(team));
      offsets = call.dest.offset * 0x9e37'79b9'7f4a'7c15 +
                (source_is_private ? 0 : (call.source.offset + 1) * 0xc2b2'ae3d'27d4'eb4f);
    }
    return {call.kind,
            call.reduction,
            algorithm,
            static_cast<std::uint16_t>(call.root),
            call.scaling.kind,
            static_cast<std::uint16_t>(offsets >> 50),
            arch::lesser<std::uint64_t>(call.count, kMaxCount)};
  }

  SUNDOG_INLINE arch::WordPair pack() const {
    return {at(kind, 16) | at(reduction.type, 21) | at(reduction.op, 26) | at(algorithm, 29) |
                at(root, 32) | at(scaling, 48) | at(placement, 50),
            at(count, 16)};
  }

  static SUNDOG_INLINE Signature unpack(arch::WordPair words) {
    const std::uint64_t word = words.first;
    return {static_cast<Kind>(word >> 16 & 31),
            {static_cast<arch::Type>(word >> 21 & 31), static_cast<arch::Op>(word >> 26 & 7)},
            static_cast<Algorithm>(word >> 29 & 7),
            static_cast<std::uint16_t>(word >> 32),
            static_cast<arch::Scaling::Kind>(word >> 48 & 3),
            static_cast<std::uint16_t>(word >> 50),
            words.second >> 16};
  }

 private:
  template <class Field>
  static SUNDOG_INLINE std::uint64_t at(Field field, int shift) {
    return static_cast<std::uint64_t>(field) << shift;
  }
};

}  // namespace sundog::coll
