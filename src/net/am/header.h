// The protocol. Everything is an active message, so no keys are exchanged as the heap grows.
//
// What one PE asks of another forms a stream. Each message has a position in it, and takes up as
// much of it as the data that it carries or asks for. The target applies messages in that order,
// whichever way the worker brought them, and every header that it sends says how far it has got.
// That one number gives ordering, flow control and quiet. Answers are outside the stream and never
// wait for it, so two PEs cannot block each other.
#pragma once

#include <cstdint>
#include <type_traits>

#include "sundog/rma/transfer.h"

namespace sundog::am {

// A transfer is cut into pieces that stay in the L2 cache. Those that no CPU touches are longer.
constexpr std::size_t kPieceBytes = 256 << 10;
constexpr std::size_t kLongPieceBytes = 1 << 20;
// How far a stream may run ahead of its target.
constexpr std::size_t kWindowBytes = 4 << 20;
// How much of one peer's messages may wait for their receives. Further ones are only offered.
constexpr std::size_t kUnclaimedBytes = 2 << 20;
// What a message counts for besides its data.
constexpr std::size_t kOverheadBytes = 256;

enum class Kind : std::uint8_t {
  kPut,      // blocks, or an atomic, or first one and then the other
  kGet,      // blocks
  kFetch,    // an atomic
  kMessage,  // a tag, with the data
  kOffer,    // a tag, with the size
  kPull,     // a piece of an offer
  // Outside the stream:
  kReply,  // to a get, a fetch or a pull
  kAck,
  // And no work of the program's:
  kNotice,
  kPing,
  kPong,
  kGoodbye,
  kFarewell,
};

constexpr bool is_in_stream(Kind kind) { return kind < Kind::kReply; }
constexpr bool is_work(Kind kind) { return kind < Kind::kNotice; }
constexpr bool has_reply(Kind kind) {
  return kind == Kind::kGet || kind == Kind::kFetch || kind == Kind::kPull;
}

enum Flags : std::uint8_t {
  kWantsAck = 1,
  kHasAtomic = 2,
  kIsLastPull = 4,
  kIsWithdrawn = 8,  // the offer that a pull named has been cancelled
  kRefuses = 16,     // the sender has failed, and applies nothing more
};

// An rma::Atomic and its place.
struct Word {
  std::uint64_t offset;
  std::uint64_t value;
  std::uint64_t expected;
  std::uint32_t segment;
  std::uint8_t width;
  rma::Access access;
  arch::Update update;
  std::uint8_t unused;
};

struct Header {
  std::uint64_t token;
  std::int32_t sender;
  Kind kind;
  std::uint8_t flags;
  std::uint16_t unused;
  std::uint64_t position;  // in the stream; of the request, in a reply
  std::uint64_t applied;   // how far the sender has got in the opposite stream
  std::uint64_t claimed;   // and how much of its messages has been received

  std::uint64_t name;    // a segment, a tag, or an offer's position
  std::uint64_t offset;  // in the segment, the offer or the request; an offer's size
  std::int64_t stride;
  std::uint32_t width;
  std::uint32_t count;
  Word word;  // last, as it travels only with kHasAtomic

  std::size_t own_bytes() const {
    return sizeof(Header) - ((flags & kHasAtomic) != 0 ? 0 : sizeof word);
  }
  std::size_t bytes() const { return std::size_t{width} * count; }
  std::size_t extent() const { return bytes() + kOverheadBytes; }
};
static_assert(std::has_unique_object_representations_v<Header>, "padding would leak");

inline bool is_well_formed(const Word& word) {
  const bool is_update = word.access == rma::Access::kUpdate;
  return word.access <= rma::Access::kUpdate && word.update <= arch::Update::kAddFloat &&
         (word.width == 8 || word.width == 4 ||
          (word.width == 2 && (!is_update || word.update == arch::Update::kAddFloat)) ||
          (word.width == 1 && !is_update));
}

// All that can be told of a header without knowing the link.
inline bool is_well_formed(const Header& header, std::size_t data_bytes) {
  const Kind kind = header.kind;
  const bool has_data =
      kind == Kind::kPut || kind == Kind::kMessage || kind == Kind::kReply || kind == Kind::kNotice;
  const bool has_blocks = kind == Kind::kPut || kind == Kind::kGet;
  const bool has_atomic = (header.flags & kHasAtomic) != 0;
  if (kind > Kind::kFarewell || data_bytes != (has_data ? header.bytes() : 0)) return false;
  if (header.bytes() > (header.count > 1 ? kPieceBytes : kLongPieceBytes)) return false;
  if (header.count > 1 && (!has_blocks || header.width == 0)) return false;
  if (has_blocks && header.name > UINT32_MAX) return false;
  if (kind == Kind::kFetch && (!has_atomic || header.width != header.word.width)) return false;
  return !has_atomic || is_well_formed(header.word);
}

}  // namespace sundog::am
