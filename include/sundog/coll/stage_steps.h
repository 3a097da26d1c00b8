// The steps that one-shot and two-shot are made of. Each channel has a stage of its own, small
// enough that data stays in the cache as it passes through.
#pragma once

#include "sundog/coll/protocol.h"
#include "sundog/coll/staging.h"

namespace sundog::coll {

// A stage has two halves, for even and odd epochs, and so is free to reuse whenever the channel's
// mailboxes are. The next epoch's half is free once all this epoch's headers are in.
template <class Group>
struct Stages {
  const Channel<Group>& channel;
  const Staging& staging;

  SUNDOG_INLINE char* outbox() const { return inbox(channel.team().rank); }
  SUNDOG_INLINE char* next_outbox() const {
    return staging.stage(channel.team().rank, channel.index(), 1 - channel.parity());
  }
  SUNDOG_INLINE char* inbox(int sender) const {
    return staging.stage(sender, channel.index(), channel.parity());
  }
};

// A tile of the source as it lies in the stage: in one piece for all, or in one for each member.
struct Pieces {
  const char* source;
  std::size_t stride;  // between pieces in the source
  unsigned pitch;      // and in the stage
  unsigned longest;
  unsigned total;
  int count;
  int own;            // the piece that this PE reduces
  int unstaged = -1;  // the same, if this PE reads it from its source, and so need not stage it

  SUNDOG_INLINE unsigned bytes(int i) const {
    return arch::lesser(longest, total - arch::lesser(total, i * pitch));
  }
  // What piece `i` takes to copy into a stage, or out of one.
  SUNDOG_INLINE unsigned staged_bytes(int i) const { return i == unstaged ? 0 : bytes(i); }
};

// One channel's part in one call.
template <class Group>
class StageSteps {
 public:
  SUNDOG_INLINE StageSteps(const Group& group, const TeamView& team, const Staging& staging,
                           const Call& call, const Signature& signature, unsigned channel)
      : group_(group),
        team_(team),
        staging_(staging),
        call_(call),
        channel_(group, team, channel, signature) {}

  SUNDOG_INLINE Channel<Group>& channel() { return channel_; }
  // Not members: an object that points into itself cannot live in registers.
  SUNDOG_INLINE Stages<Group> stages() const { return {channel_, staging_}; }
  SUNDOG_INLINE SimpleProtocol<Group, Stages<Group>> protocol() const {
    return {channel_, stages()};
  }

  // This channel's tiles of a part, each of which fits in a stage.
  SUNDOG_INLINE arch::Tiles tiles(unsigned channels) const {
    const unsigned capacity = staging_.stage_bytes / call_.parts_sent(team_) / 16 * 16;
    return arch::Tiles::share(call_.part_bytes(), channel_.index(), channels, capacity);
  }

  // A PE's own piece of a reduction need not pass through its stage, if it is as well aligned.
  SUNDOG_INLINE Pieces without_own(Pieces pieces) const {
    const std::uintptr_t addresses = arch::address_of(pieces.source + pieces.own * pieces.stride) |
                                     arch::address_of(call_.dest.address);
    if (call_.reduces() && pieces.count > 1 && !call_.scales() && addresses % 16 == 0) {
      pieces.unstaged = pieces.own;
    }
    return pieces;
  }

  // Ends an epoch. After it, every member's half for that epoch is ready to read.
  SUNDOG_INLINE void handshake() const {
    protocol().post();
    protocol().await();
  }

  SUNDOG_INLINE void stage_and_handshake(const Pieces& pieces) {
    channel_.begin_epoch();
    char* const stage = stages().outbox();
    arch::copy_each<arch::Passing::kSource>(
        group_, call_.sends(team_) ? pieces.count : 0, pieces.longest, [&](int i) {
          return arch::Piece{stage + i * pieces.pitch, pieces.source + i * pieces.stride,
                             pieces.staged_bytes(i)};
        });
    if (call_.scales_source())
      scale(stage, arch::lesser(pieces.total, pieces.count * pieces.pitch));
    handshake();
  }

  // Reduces this PE's piece of every member's tile, in rank order, into `result` and into `copy`
  // if it has one. Where it scales, `result` must be in a stage, which is aligned.
  template <class AnyReduction>
  SUNDOG_INLINE void reduce_own_piece(AnyReduction reduction, const Pieces& pieces, char* result,
                                      char* copy = nullptr, bool has_copy = false) const {
    const unsigned bytes = pieces.bytes(pieces.own);
    const auto result_of = [&](int i) { return i == 0 ? result : copy; };
    const auto operand_of = [&](int sender) {
      return sender == pieces.unstaged ? pieces.source + sender * pieces.stride
                                       : stages().inbox(sender) + pieces.own * pieces.pitch;
    };
    arch::reduce(group_, reduction, arch::Outgoing(has_copy ? 2 : 1, result_of),
                 arch::buffers(team_.size, operand_of), arch::Tiles::whole(bytes));
    if (call_.scales_result()) scale(result, bytes);
  }

 private:
  SUNDOG_INLINE void scale(char* data, unsigned bytes) const {
    group_.sync();
    arch::scale<Group>(call_.reduction.type, call_.scaling, data, bytes);
  }

  const Group& group_;
  const TeamView& team_;
  const Staging& staging_;
  const Call& call_;
  Channel<Group> channel_;
};

}  // namespace sundog::coll
