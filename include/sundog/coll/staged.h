// Large collectives on buffers that peers cannot reach. They are hops as in run_by_packets, but
// each lane has a stage of its own, small enough that the data stays in the cache as it passes
// through.
#pragma once

#include "sundog/coll/collective.h"
#include "sundog/coll/links.h"

namespace sundog::coll {

// The halves of a stage go by epochs, and so are free to reuse whenever a lane's mailboxes are. The
// next epoch's half is free once all this epoch's headers are in.
template <class Group>
struct Stages {
  const Lane<Group>& lane;
  const Links& links;

  SUNDOG_INLINE char* outbox() const { return inbox(lane.team().rank); }
  SUNDOG_INLINE char* next_outbox() const {
    return links.stage(lane.team().rank, lane.index(), 1 - lane.parity());
  }
  SUNDOG_INLINE char* inbox(int sender) const {
    return links.stage(sender, lane.index(), lane.parity());
  }
};

template <class Group, class AnyReduction>
class StagedCall {
 public:
  SUNDOG_INLINE StagedCall(const Group& group, const TeamView& team, const Links& links,
                           const Call& call, AnyReduction reduction, unsigned lane)
      : group_(group),
        team_(team),
        links_(links),
        call_(call),
        reduction_(reduction),
        lane_(group, team, lane, Signature::of(team, call, Algorithm::kStaged)) {}

  SUNDOG_INLINE void run(unsigned lanes) {
    lane_.begin_call();
    const std::size_t bytes = call_.part_bytes();
    const bool takes_two_hops =
        call_.kind == Kind::kAllreduce && team_.size > 2 && bytes > links_.one_hop_bytes;
    const unsigned capacity = links_.stage_bytes / call_.parts_sent(team_) / 16 * 16;
    arch::Tiles::share(bytes, lane_.index(), lanes, capacity)
        .for_each([&](std::size_t at, std::size_t tile) SUNDOG_LAMBDA {
          const auto length = static_cast<unsigned>(tile);
          send(parts_to_send(team_, call_, at, length));
          if (call_.reduces()) {
            reduce(call_.dest.address + at, length, takes_two_hops);
          } else {
            gather_parts(wire(), team_, call_, at, length);
          }
          group_.sync();  // all have read this tile before any fills the stage again
        });
    lane_.leave();
  }

 private:
  using StageWire = PlainWire<Group, Stages<Group>>;

  // Not members: an object that points into itself cannot live in registers.
  SUNDOG_INLINE Stages<Group> stages() const { return {lane_, links_}; }
  SUNDOG_INLINE StageWire wire() const { return {lane_, stages()}; }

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

  SUNDOG_INLINE void send(const Parts& parts) {
    lane_.begin_epoch();
    wire().fill(parts);
    if (call_.scaling.kind != arch::Scaling::kNone && !scales_result()) {
      scale(stages().outbox(), StageWire::place(parts.count, parts.bytes));
    }
    wire().post();
    wire().await();
  }

  // In two hops each PE reduces a slice of the tile, and then fetches everyone's.
  SUNDOG_INLINE void reduce(char* dest, unsigned length, bool takes_two_hops) {
    if (!call_.receives(team_)) return;
    const int slices = takes_two_hops ? team_.size : 1;
    const unsigned slice = arch::round_up(arch::divide_up<unsigned>(length, slices), 128U);
    const auto start_of = [&](int i) { return arch::lesser(i * slice, length); };
    const auto length_of = [&](int i) { return start_of(i + 1) - start_of(i); };
    const int own = takes_two_hops ? team_.rank : 0;
    const unsigned part = call_.scatters() ? StageWire::place(team_.rank, length) : 0;

    const bool is_final = !takes_two_hops && !scales_result();
    char* const result = is_final ? dest : stages().next_outbox();
    wire().reduce_at(reduction_, result, length_of(own), part + start_of(own));
    if (is_final) return;
    if (scales_result()) scale(result, length_of(own));
    if (takes_two_hops) {
      lane_.begin_epoch();
      wire().post();
      wire().await();
    } else {
      group_.sync();
    }
    arch::copy_each<arch::Passing::kDest>(group_, slices, slice, [&](int i) {
      return arch::Piece{dest + start_of(i), takes_two_hops ? stages().inbox(i) : result,
                         length_of(i)};
    });
  }

  const Group& group_;
  const TeamView& team_;
  const Links& links_;
  const Call& call_;
  AnyReduction reduction_;
  Lane<Group> lane_;
};

}  // namespace sundog::coll
