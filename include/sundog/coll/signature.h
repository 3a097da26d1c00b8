// All that the PEs of a collective must agree on. Every handshake carries it, so a mismatch is an
// error that names the field, and never a hang or wrong data.
#pragma once

#include "sundog/coll/call.h"

namespace sundog::coll {

// The offsets of the buffers that peers will touch in a direct or a leader's call. The buffers are
// symmetric if these are the same on all members.
SUNDOG_INLINE arch::WordPair shared_offsets(const TeamView& team, const Call& call,
                                            Algorithm algorithm) {
  // In a direct gather each PE stores its own source to its peers, so it may lie anywhere.
  const bool source_is_private =
      call.gathers() && (algorithm == Algorithm::kDirect || call.is_nested(team));
  return {call.dest.offset, source_is_private ? 0 : call.source.offset + 1};
}

// `Width` bits of a word, from bit `Start` up.
template <int Start, int Width>
struct BitField {
  static constexpr int kEnd = Start + Width;
  static constexpr std::uint64_t kMax = (std::uint64_t{1} << Width) - 1;

  template <class T>
  static SUNDOG_INLINE std::uint64_t of(T value) {
    return static_cast<std::uint64_t>(value) << Start;
  }
  template <class T>
  static SUNDOG_INLINE T in(std::uint64_t word) {
    return static_cast<T>(word >> Start & kMax);
  }
};

// It packs into two words, whose low bits are left for the handshake's flag.
struct Signature {
  using FlagBits = BitField<0, 16>;
  using CallBits = BitField<FlagBits::kEnd, 5>;  // the kinds, and after them the control codes
  using TypeBits = BitField<CallBits::kEnd, 5>;
  using OpBits = BitField<TypeBits::kEnd, 3>;
  using AlgorithmBits = BitField<OpBits::kEnd, 4>;
  using RootBits = BitField<AlgorithmBits::kEnd, 15>;
  using ScalingBits = BitField<RootBits::kEnd, 2>;
  using PlacementBits = BitField<ScalingBits::kEnd, 14>;
  using CountBits = BitField<FlagBits::kEnd, 48>;  // in the second word

  static constexpr std::uint64_t kFlagMask = FlagBits::kMax;
  static constexpr std::uint64_t kMaxCount = CountBits::kMax;
  static constexpr unsigned kLastKind = static_cast<unsigned>(Kind::kBarrier);

  static_assert(kLastKind + static_cast<unsigned>(Control::kFinalize) <= CallBits::kMax);
  static_assert(static_cast<unsigned>(arch::Type::kComplexDouble) <= TypeBits::kMax);
  static_assert(static_cast<unsigned>(arch::Op::kXor) <= OpBits::kMax);
  static_assert(kAlgorithmCount - 1 <= AlgorithmBits::kMax);
  static_assert(kMaxTeamSize - 1 <= RootBits::kMax);
  static_assert(arch::Scaling::kDivide <= ScalingBits::kMax);
  static_assert(PlacementBits::kEnd == 64 && CountBits::kEnd == 64);

  Kind kind;
  Control control;
  arch::Reduction reduction;
  Algorithm algorithm;
  std::uint16_t root;  // only its low bits where it holds some other argument
  arch::Scaling::Kind scaling;
  std::uint16_t placement;  // a hash of shared_offsets()
  std::uint64_t count;

  static SUNDOG_INLINE Signature of(const TeamView& team, const Call& call, Algorithm algorithm) {
    std::uint64_t hash = 0;
    if (algorithm == Algorithm::kDirect || algorithm == Algorithm::kLeader) {
      const arch::WordPair offsets = shared_offsets(team, call, algorithm);
      hash = offsets.first * 0x9e37'79b9'7f4a'7c15 + offsets.second * 0xc2b2'ae3d'27d4'eb4f;
    }
    return {call.kind,
            call.control,
            call.reduction,
            algorithm,
            static_cast<std::uint16_t>(call.root & RootBits::kMax),
            call.scaling.kind,
            PlacementBits::in<std::uint16_t>(hash),
            arch::lesser<std::uint64_t>(call.count, kMaxCount)};
  }

  // The value of CallBits.
  SUNDOG_INLINE unsigned call_code() const {
    return control == Control::kNone ? static_cast<unsigned>(kind)
                                     : kLastKind + static_cast<unsigned>(control);
  }

  SUNDOG_INLINE arch::WordPair pack() const {
    return {CallBits::of(call_code()) | TypeBits::of(reduction.type) | OpBits::of(reduction.op) |
                AlgorithmBits::of(algorithm) | RootBits::of(root) | ScalingBits::of(scaling) |
                PlacementBits::of(placement),
            CountBits::of(count)};
  }

  static SUNDOG_INLINE Signature unpack(arch::WordPair words) {
    const std::uint64_t word = words.first;
    const auto code = CallBits::in<unsigned>(word);
    const unsigned kind = arch::lesser(code, kLastKind);
    const auto control = static_cast<Control>(code - kind);
    return {control == Control::kSetup ? Kind::kAllgather : static_cast<Kind>(kind),
            control,
            {TypeBits::in<arch::Type>(word), OpBits::in<arch::Op>(word)},
            AlgorithmBits::in<Algorithm>(word),
            RootBits::in<std::uint16_t>(word),
            ScalingBits::in<arch::Scaling::Kind>(word),
            PlacementBits::in<std::uint16_t>(word),
            CountBits::in<std::uint64_t>(words.second)};
  }
};

}  // namespace sundog::coll
