// An allreduce of one packet in a user's kernel, as in a dot product or a test for convergence.
// Most of its time in run_packets would be the branches of one thread. Here one warp does it
// all, with a thread for each member. The messages are the same, so each PE may choose for itself.
#pragma once

#include "sundog/coll/channel.h"
#include "sundog/coll/packet.h"

namespace sundog::coll {

// Of a call that goes by packets. With no jump, so that a loop can test it once.
template <class Group>
SUNDOG_INLINE bool is_scalar(const Group& group, const TeamView& team, const Call& call) {
  const std::size_t width = arch::width_of(call.reduction.type);
  const auto bytes = static_cast<unsigned>(call.count * width);
  const std::uintptr_t addresses =
      arch::address_of(call.dest.address) | arch::address_of(call.source.address);
  return (call.kind == Kind::kAllreduce) & (call.count - 1 < Packets::kData / width) &
         ((addresses | bytes) % 4 == 0) & (group.size() % 32 == 0) & (team.size <= 32);
}

// Sends `own` to every member, and returns that of this thread's. The threads leave together: once
// apart, they would have to converge again for each shuffle, which doubles the whole time.
template <class Group>
SUNDOG_INLINE std::uint64_t trade_scalars(const Channel<Group>& channel, std::uint64_t own) {
  const Group& group = channel.group();
  const Packets packets(channel.flag());
  const int peer = channel.last_first();
  if (peer < channel.copies()) packets.write(channel.post_copy(peer), 0, own, group.scope);

  const char* const inbox = channel.inbox(peer, channel.first_peer());
  arch::WordPair header{};
  arch::WordPair packet{};
  int awaited = arch::kAnyPe;
  arch::wait(group, awaited, [&] {
    bool has_come = true;
    if (peer < channel.team().size) {
      header = arch::load_relaxed(reinterpret_cast<const arch::WordPair*>(inbox), group.scope);
      packet = arch::load_relaxed(Packets::in(inbox, 0), group.scope);
      has_come =
          channel.is_current(header) & channel.agrees(header) & (packets.staleness(packet) == 0);
    }
    if (arch::holds_for_whole_warp(has_come)) return true;
    if (!has_come && channel.is_current(header)) channel.compare(header, channel.first_peer().pe);
    awaited = has_come ? arch::kAnyPe : channel.first_peer().pe;
    return false;
  });
  return Packets::data_of(packet);
}

// In rank order, which is that of the warp's threads from the last.
template <class KnownReduction>
SUNDOG_INLINE std::uint64_t reduce_scalars(KnownReduction reduction, int members,
                                           std::uint64_t operand) {
  constexpr int kAtOnce = 4;
  std::uint64_t result = 0;
  reduction.visit([&](auto known) SUNDOG_LAMBDA {
    arch::Accumulator<decltype(known), Packets::kData> accumulator{};
    SUNDOG_NO_UNROLL
    for (int first = 0; first < members; first += kAtOnce) {
      SUNDOG_UNROLL
      for (int k = 0; k < kAtOnce; k++) {
        const std::uint64_t next = arch::shuffle(operand, 31 - first - k);
        if (k == 0 && first == 0) {
          accumulator.start(&next);
        } else if (first + k < members) {
          accumulator.add(&next);
        }
      }
    }
    accumulator.write(&result);
  });
  return result;
}

template <class Group, class KnownReduction>
SUNDOG_INLINE void run_scalar(const Group& group, const TeamView& team, const Call& call,
                              KnownReduction reduction) {
  Channel<Group> channel(group, team, 0, Signature::of(team, call, Algorithm::kPackets));
  const int words = call.count * arch::width_of(call.reduction.type) > 4 ? 2 : 1;
  const auto* source = reinterpret_cast<const std::uint32_t*>(call.source.address);
  const int peer = channel.last_first();
  // Loaded beside the epochs. Whichever thread needs it has sent it before any result is stored, so
  // the call may be in place.
  const std::uint64_t own = peer < 32 ? source[0] | std::uint64_t{source[words - 1]} << 32 : 0;
  channel.begin_call();
  channel.begin_epoch();
  if (peer < 32) {
    const std::uint64_t result = reduce_scalars(reduction, team.size, trade_scalars(channel, own));
    auto* dest = reinterpret_cast<std::uint32_t*>(call.dest.address);
    if (peer < words) dest[peer] = static_cast<std::uint32_t>(result >> 32 * peer);
  }
  channel.leave();
}

}  // namespace sundog::coll
