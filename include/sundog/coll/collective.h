// The collectives. Each algorithm is written once, for every kind of call and every group.
#pragma once

#include "sundog/coll/protocol.h"

namespace sundog::coll {

// A caller normally takes all the steps of a collective at once. A stream may spread them over
// several kernels, to put a wait or a large grid in between.
enum Steps : unsigned {
  kPostEntry = 1,   // announce the call, with the data if that goes by mailbox
  kAwaitEntry = 2,  // await the peers' announcements, and take their data
  kWork = 4,        // load from and store to the peers' buffers
  kPostExit = 8,    // announce that this is done
  kAwaitExit = 16,  // await the same from the peers
  kAllSteps = 31,
};

SUNDOG_INLINE bool is_small(const TeamView& team, const Call& call, std::size_t packet_traffic) {
  return call.part_bytes() * (call.kind == Kind::kBroadcast ? 1 : team.size) <= packet_traffic;
}

// A pure function of what the PEs must agree on anyway. `packet_traffic` is the group's limit.
SUNDOG_INLINE Algorithm choose(const TeamView& team, const Call& call, std::size_t packet_traffic) {
  if (!call.moves_data()) return Algorithm::kDirect;
  if (call.dest.stride == 0) return Algorithm::kPackets;
  // With direct access a peer would overwrite parts that have yet to be read.
  const std::size_t gap =
      arch::address_of(call.dest.address) - arch::address_of(call.source.address);
  if (call.scatters() && gap < call.source_bytes(team)) return Algorithm::kPackets;
  if (call.gathers() && 0 - gap < call.dest_bytes(team) && !call.is_nested(team)) {
    return Algorithm::kPackets;
  }
  if (team.forced == Algorithm::kPackets) return Algorithm::kPackets;
  if (team.forced == Algorithm::kDirect || team.forced == Algorithm::kLeader)
    return Algorithm::kDirect;
  return is_small(team, call, packet_traffic) ? Algorithm::kPackets : Algorithm::kDirect;
}

// A handshake with no data, in two halves.
template <class Group>
SUNDOG_INLINE void announce(Channel<Group>& channel) {
  channel.release();
  channel.begin_epoch();
  channel.post();
}

// Takes the `length` bytes at `at` of each part that is meant for this PE.
template <class AnyProtocol>
SUNDOG_INLINE void gather_parts(const AnyProtocol& protocol, const TeamView& team, const Call& call,
                                std::size_t at, unsigned length) {
  if (!call.receives(team)) return;
  protocol.gather(
      {call.dest.address + at, call.part_bytes(), call.gathers() ? team.size : 1, length},
      call.has_one_sender() ? call.root : 0, call.scatters() ? team.rank : 0);
}

// One hop: each sender leaves its data in a mailbox, and each receiver takes what is meant for it.
// No PE touches another's buffers, so they may lie anywhere. A long message takes several rounds.
template <class Group, class AnyReduction>
SUNDOG_INLINE void run_by_packets(const Group& group, const TeamView& team, const Call& call,
                                  AnyReduction reduction, unsigned steps) {
  Channel<Group> channel(group, team, 0, Signature::of(team, call, Algorithm::kPackets));
  if ((steps & kPostEntry) && call.kind != Kind::kSetup) channel.begin_call();
  Protocol<Group> protocol(channel);
  const std::size_t bytes = call.part_bytes();
  const unsigned capacity = part_capacity(team, call.parts_sent(team), Protocol<Group>::kExpansion);
  SUNDOG_NO_UNROLL
  for (std::size_t at = 0;;) {
    const auto length = static_cast<unsigned>(arch::lesser<std::size_t>(capacity, bytes - at));
    if (steps & kPostEntry) {
      channel.begin_epoch();
      protocol.send(
          {call.source.address + at, bytes, call.sends(team) ? call.parts_sent(team) : 0, length});
    }
    if (steps & kAwaitEntry) {
      // In place, one thread's result can land on another's source.
      if (call.kind != Kind::kAllreduce) group.sync();
      protocol.await();
      if (!call.reduces()) {
        gather_parts(protocol, team, call, at, length);
      } else if (call.receives(team)) {
        protocol.reduce(reduction, call.dest.address + at, length, call.scatters() ? team.rank : 0);
      }
    }
    at += length;
    if (at == bytes) return channel.leave();
    group.sync_or_end();  // the next header tells the peers that all our threads have read this one
  }
}

// One channel's share of the work of `rank`, by direct loads and stores. Any PE can do it for any
// rank. An allreduce is a reduce-scatter and an allgather in one pass: a rank reduces a slice from
// every source, and stores it to every destination.
template <class Group, class AnyReduction>
SUNDOG_INLINE void direct_step(const Group& group, const TeamView& team, const Call& call,
                               AnyReduction reduction, int rank, unsigned channel,
                               unsigned channels) {
  const std::size_t bytes = call.part_bytes();
  // A rank stores to its own memory first, so that they do not all queue at one peer.
  const Copies dests(team, call.dest, call.gathers() ? rank * bytes : 0, rank);

  if (call.reduces()) {
    const bool sliced = !call.scatters();
    const int receivers = sliced ? team.size : 1;
    const Copies sources(team, call.source, sliced ? 0 : rank * bytes, 0);
    arch::reduce(group, reduction, arch::Buffers(receivers, dests),
                 arch::Buffers(team.size, sources),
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

// Which part of a direct collective a group carries out.
struct Share {
  Algorithm algorithm = Algorithm::kDirect;
  unsigned steps = kAllSteps;
  unsigned channel = 0;
  unsigned channels = 1;
};

// The first handshake says that every PE's buffers are ready, and the second that no PE still uses
// them; a barrier is the first alone. Channels meet only their namesakes: a kernel ends when all
// its channels have, and by then all of its peers' channels have finished too, so blocks never wait
// for each other.
template <class Group, class AnyReduction>
SUNDOG_INLINE void run_directly(const Group& group, const TeamView& team, const Call& call,
                                AnyReduction reduction, const Share& share) {
  Channel<Group> channel(group, team, share.channel, Signature::of(team, call, share.algorithm));
  if (share.steps & kPostEntry) {
    announce(channel);
    channel.begin_call();
  }
  if (share.steps & kAwaitEntry) channel.await();
  if (call.moves_data()) {
    group.sync_or_end();
    if (share.steps & kWork) {
      direct_step(group, team, call, reduction, team.rank, share.channel, share.channels);
      group.sync();
    }
    if (share.steps & kPostExit) announce(channel);
    if (share.steps & kAwaitExit) channel.await();
  }
  channel.leave();
}

}  // namespace sundog::coll
