// Large collectives on buffers that peers cannot reach. They are hops as in run_by_packets, but
// each channel has a stage of its own, small enough that the data stays in the cache as it passes
// through.
#pragma once

#include "sundog/coll/collective.h"
#include "sundog/coll/staging.h"

namespace sundog::coll {

// The halves of a stage go by epochs, and so are free to reuse whenever a channel's mailboxes are.
// The next epoch's half is free once all this epoch's headers are in.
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

template <class Group, class AnyReduction>
class StagedCall {
 public:
  SUNDOG_INLINE StagedCall(const Group& group, const TeamView& team, const Staging& staging,
                           const Call& call, AnyReduction reduction, unsigned channel)
      : group_(group),
        team_(team),
        staging_(staging),
        call_(call),
        reduction_(reduction),
        channel_(group, team, channel, signature_of(team, staging, call)) {}

  SUNDOG_INLINE void run(unsigned channels) {
    channel_.begin_call();
    if (staging_.has_windows && are_buffers_symmetric()) {
      direct_step(group_, team_, call_, reduction_, team_.rank, channel_.index(), channels);
      channel_.begin_epoch();
      handshake();
    } else {
      pass_through_stages(channels);
    }
    channel_.leave();
  }

 private:
  using StageProtocol = SimpleProtocol<Group, Stages<Group>>;

  static SUNDOG_INLINE Signature signature_of(const TeamView& team, const Staging& staging,
                                              const Call& call) {
    Signature signature = Signature::of(team, call, Algorithm::kStaged);
    signature.placement = staging.has_windows;
    return signature;
  }

  // Each member knows only of its own buffers, so they compare at a handshake, which also says that
  // all the buffers are ready.
  SUNDOG_INLINE bool are_buffers_symmetric() {
    constexpr std::uint64_t kNowhere = ~std::uint64_t{0};
    const bool is_fit = call_.scaling.kind == arch::Scaling::kNone && !call_.is_rooted() &&
                        team_.forced != Algorithm::kStaged &&
                        choose(team_, call_, 0) == Algorithm::kDirect;
    const arch::WordPair own{is_fit ? call_.dest.offset : kNowhere,
                             call_.gathers() ? 0 : call_.source.offset};
    channel_.begin_epoch();
    if (group_.rank() == 0) *reinterpret_cast<arch::WordPair*>(stages().outbox()) = own;
    handshake();
    bool agree = is_fit;
    for (int peer = group_.rank(); peer < team_.size; peer += group_.size()) {
      const auto theirs = *reinterpret_cast<const arch::WordPair*>(stages().inbox(peer));
      agree &= theirs.first == own.first && theirs.second == own.second;
    }
    return group_.all(agree);
  }

  SUNDOG_INLINE void pass_through_stages(unsigned channels) {
    const unsigned capacity = staging_.stage_bytes / call_.parts_sent(team_) / 16 * 16;
    const auto tiles = arch::Tiles::share(call_.part_bytes(), channel_.index(), channels, capacity);
    tiles.for_each([&](std::size_t at, std::size_t length) SUNDOG_LAMBDA {
      const Pieces pieces = pieces_of(at, static_cast<unsigned>(length));
      send(pieces);
      if (!call_.reduces()) {
        if (!has_result_already())
          gather_parts(protocol(), team_, call_, at, static_cast<unsigned>(length));
      } else if (call_.receives(team_)) {
        reduce(pieces, call_.dest.address + at);
      }
      group_.sync();  // all have read this tile before any fills the stage again
      if (call_.kind == Kind::kReduceScatter && staging_.discards) discard_own_pieces(pieces);
    });
  }

  // A tile of the source as it lies in the stage: in one piece for all, or in one for each member.
  struct Pieces {
    const char* source;
    std::size_t stride;  // between pieces in the source
    unsigned pitch;      // and in the stage
    unsigned longest;
    unsigned total;
    int count;
    int own;
    int unstaged;  // the piece that this PE reduces where it is, or -1

    SUNDOG_INLINE unsigned bytes(int i) const {
      return arch::lesser(longest, total - arch::lesser(total, i * pitch));
    }
  };

  // Not members: an object that points into itself cannot live in registers.
  SUNDOG_INLINE Stages<Group> stages() const { return {channel_, staging_}; }
  SUNDOG_INLINE StageProtocol protocol() const { return {channel_, stages()}; }

  SUNDOG_INLINE bool has_result_already() const {
    return call_.kind == Kind::kBroadcast && call_.root == team_.rank &&
           call_.dest.address == call_.source.address;
  }

  // Floats are averaged before they are summed, lest they overflow; integers after, or they would
  // lose their remainders.
  SUNDOG_INLINE bool scales_result() const {
    return call_.scaling.kind == arch::Scaling::kDivide &&
           call_.reduction.type <= arch::Type::kInt64;
  }

  SUNDOG_INLINE void scale(char* data, unsigned bytes) const {
    group_.sync();
    arch::scale<Group>(call_.reduction.type, call_.scaling, data, bytes);
  }

  // In two hops each PE reduces a slice of the tile, and then fetches everyone's.
  SUNDOG_INLINE bool takes_two_hops() const {
    return call_.kind == Kind::kAllreduce && call_.part_bytes() > staging_.one_hop_bytes;
  }

  SUNDOG_INLINE Pieces pieces_of(std::size_t at, unsigned length) const {
    const char* const source = call_.source.address + at;
    Pieces pieces{source, call_.part_bytes(), StageProtocol::place(1, length), length, ~0U, 1, 0,
                  -1};
    if (takes_two_hops()) {
      const unsigned slice = arch::round_up(arch::divide_up<unsigned>(length, team_.size), 128U);
      pieces = {source, slice, slice, slice, length, team_.size, team_.rank, -1};
    } else if (call_.scatters()) {
      pieces.count = team_.size;
      pieces.own = team_.rank;
    }
    // Its own piece need not pass through the stage, provided that it is as well aligned.
    const std::uintptr_t addresses = arch::address_of(source + pieces.own * pieces.stride) |
                                     arch::address_of(call_.dest.address);
    if (call_.reduces() && pieces.count > 1 && call_.scaling.kind == arch::Scaling::kNone &&
        addresses % 16 == 0) {
      pieces.unstaged = pieces.own;
    }
    return pieces;
  }

  SUNDOG_INLINE void handshake() const {
    protocol().post();
    protocol().await();
  }

  SUNDOG_INLINE void send(const Pieces& pieces) {
    channel_.begin_epoch();
    char* const stage = stages().outbox();
    arch::copy_each<arch::Passing::kSource>(
        group_, call_.sends(team_) ? pieces.count : 0, pieces.longest, [&](int i) {
          return arch::Piece{stage + i * pieces.pitch, pieces.source + i * pieces.stride,
                             i == pieces.unstaged ? 0 : pieces.bytes(i)};
        });
    if (call_.scaling.kind != arch::Scaling::kNone && !scales_result()) {
      scale(stage, arch::lesser(pieces.total, pieces.count * pieces.pitch));
    }
    handshake();
  }

  // Like the reads, this precedes the channel's next header, without which no owner reuses the
  // half.
  SUNDOG_INLINE void discard_own_pieces(const Pieces& pieces) const {
    SUNDOG_NO_UNROLL
    for (int sender = 0; sender < team_.size; sender++) {
      if (sender == pieces.unstaged) continue;
      arch::discard(group_, stages().inbox(sender) + pieces.own * pieces.pitch, pieces.longest);
    }
  }

  // The result goes to the next stage if there is more to do with it, and from there to `dest`.
  SUNDOG_INLINE void reduce(const Pieces& pieces, char* dest) {
    const bool is_sliced = takes_two_hops();
    const unsigned place = pieces.own * pieces.pitch;
    const unsigned bytes = pieces.bytes(pieces.own);
    const bool is_final = !is_sliced && !scales_result();
    char* const result = is_final ? dest : stages().next_outbox();
    const auto result_of = [&](int i) { return i == 0 ? result : dest + place; };
    const auto operand_of = [&](int sender) {
      return sender == pieces.unstaged ? pieces.source + sender * pieces.stride
                                       : stages().inbox(sender) + place;
    };
    arch::reduce(group_, reduction_,
                 arch::Outgoing(is_sliced && pieces.unstaged >= 0 ? 2 : 1, result_of),
                 arch::Buffers(team_.size, operand_of), arch::Tiles::whole(bytes));
    if (is_final) return;
    if (scales_result()) scale(result, bytes);
    if (is_sliced) {
      channel_.begin_epoch();
      handshake();
    } else {
      group_.sync();
    }
    arch::copy_each<arch::Passing::kDest>(
        group_, is_sliced ? team_.size : 1, pieces.longest, [&](int i) {
          return arch::Piece{dest + i * pieces.pitch, is_sliced ? stages().inbox(i) : result,
                             i == pieces.unstaged ? 0 : pieces.bytes(i)};
        });
  }

  const Group& group_;
  const TeamView& team_;
  const Staging& staging_;
  const Call& call_;
  AnyReduction reduction_;
  Channel<Group> channel_;
};

}  // namespace sundog::coll
