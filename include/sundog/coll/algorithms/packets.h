// Packets: the algorithm for small calls, and for any buffers. No PE touches another's.
//
//   1. Send.     Each sender writes its data into a mailbox, behind the header.
//   2. Receive.  Each receiver awaits the headers, and copies or reduces what is meant for it.
//
// Cost: one handshake for each mailbox-full. In an allreduce of n bytes, each of p PEs reads pn.
#pragma once

#include "sundog/coll/protocol.h"

namespace sundog::coll {

template <class Group, class AnyReduction>
SUNDOG_INLINE void run_packets(const Group& group, const TeamView& team, const Call& call,
                               AnyReduction reduction) {
  Channel<Group> channel(group, team, 0, Signature::of(team, call, Algorithm::kPackets));
  if (call.is_counted()) channel.begin_call();
  Protocol<Group> protocol(channel);
  const std::size_t bytes = call.part_bytes();
  const unsigned capacity = part_capacity(team, call.parts_sent(team), Protocol<Group>::kExpansion);
  SUNDOG_NO_UNROLL
  for (std::size_t at = 0;;) {
    const auto length = static_cast<unsigned>(arch::lesser<std::size_t>(capacity, bytes - at));
    // 1. Send.
    channel.begin_epoch();
    protocol.send(
        {call.source.address + at, bytes, call.sends(team) ? call.parts_sent(team) : 0, length});
    // 2. Receive.
    // In place, one thread's result can land on another's source.
    if (call.kind != Kind::kAllreduce) group.sync();
    protocol.await();
    if (!call.reduces()) {
      gather_parts(protocol, team, call, at, length);
    } else if (call.receives(team)) {
      protocol.reduce(reduction, call.dest.address + at, length, call.scatters() ? team.rank : 0);
    }
    at += length;
    if (at == bytes) return channel.leave();
    group.sync_or_end();  // the next header tells the peers that all our threads have read this one
  }
}

}  // namespace sundog::coll
