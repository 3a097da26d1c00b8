// Direct: the algorithm for large calls on symmetric buffers, which need no copy in between.
//
//   1. Entry handshake.  Every PE's buffers are ready. A barrier is this alone.
//   2. Work.             Each PE loads from and stores to its peers' buffers.
//   3. Exit handshake.   No PE still uses them.
//
// Cost: two handshakes. In an allreduce of n bytes each PE reads n and writes n.
#pragma once

#include "sundog/coll/channel.h"

namespace sundog::coll {

// One channel's share of this PE's work, by direct loads and stores. An allreduce is a
// reduce-scatter and an allgather in one pass: a rank reduces a slice from every source, and stores
// it to every destination.
template <class Group, class AnyReduction>
SUNDOG_INLINE void direct_step(const Group& group, const TeamView& team, const Call& call,
                               AnyReduction reduction, unsigned channel, unsigned channels) {
  const int rank = team.rank;
  const std::size_t bytes = call.part_bytes();
  // A rank stores to its own memory first, so that they do not all queue at one peer.
  const Copies dests(team, call.dest, call.gathers() ? rank * bytes : 0, rank);

  if (call.reduces()) {
    const bool sliced = !call.scatters();
    const int receivers = sliced ? team.size : 1;
    const Copies sources(team, call.source, sliced ? 0 : rank * bytes, 0);
    arch::reduce(group, reduction, arch::buffers(receivers, dests),
                 arch::buffers(team.size, sources),
                 arch::Tiles::share(bytes, sliced ? channels * rank + channel : channel,
                                    channels * receivers, Group::kMaxTile));
    return;
  }

  // A gather's senders store to every receiver. A broadcast's receivers load from the root, which
  // would otherwise make every copy by itself.
  const Copies sources(team, call.source, 0, call.gathers() ? rank : call.root);
  const char* source = call.is_nested(team) ? dests(0) : sources(0);
  const auto tiles = arch::Tiles::share(bytes, channel, channels, Group::kMaxTile);
  tiles.for_each([&](std::size_t at, std::size_t length) SUNDOG_LAMBDA {
    arch::copy_each<arch::Passing::kNeither>(
        group, call.gathers() ? team.size : 1, length, [&](int i) {
          const std::size_t part = call.scatters() ? dests.rank(i) * bytes : 0;
          return arch::Piece{dests(i) + at, source + part + at, length};
        });
  });
}

// A channel shakes hands only with the peers' channels of the same number. That is enough: a kernel
// ends when all its channels have, and by then all of its peers' channels have done their work.
template <class Group, class AnyReduction>
SUNDOG_INLINE void run_direct(const Group& group, const TeamView& team, const Call& call,
                              AnyReduction reduction, const Share& share) {
  Channel<Group> channel(group, team, share.channel, Signature::of(team, call, Algorithm::kDirect));
  // 1. Entry handshake.
  channel.announce();
  channel.begin_call();
  channel.await();
  if (call.moves_data()) {
    // 2. Work.
    group.sync_or_end();
    direct_step(group, team, call, reduction, share.channel, share.channels);
    group.sync();
    // 3. Exit handshake.
    channel.announce();
    channel.await();
  }
  channel.leave();
}

}  // namespace sundog::coll
