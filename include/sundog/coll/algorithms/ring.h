// Ring: each PE receives only from the one before it, and sends only to the one after. The buffer
// has a part for each of the p PEs. A part goes round the ring once to be reduced, which ends at
// its owner, and once more to be kept by all. For each chunk of a part:
//
//   1. Send the part of the previous PE, which has the furthest to go.
//   2. p - 2 times: receive a part, add this PE's data, and send it on.
//   3. Receive this PE's own part, add its data, and keep the result. An allreduce sends it on.
//   4. p - 2 times: receive a finished part, keep it, and send it on.
//   5. Receive the last one, and keep it.
//
// A reduce-scatter is stages 1 to 3, and an allgather 3 to 5. Sums are rounded at every step.
//
// Cost, for an allreduce of n bytes: 2(p - 1) steps, in which each PE sends 2n(p - 1)/p.
#pragma once

#include "sundog/coll/algorithms/tree.h"

namespace sundog::coll {

template <class Group>
SUNDOG_INLINE void run_ring(const Group& group, const TeamView& team, const Staging& staging,
                            const Call& call, const Share& share) {
  // A rooted call has only one part, which goes along a chain; and a lone PE only copies.
  if (call.is_rooted() || team.size == 1) return run_tree(group, team, staging, call, share, 1);

  const Ring ring = staging.ring(team.rank, team.size);
  const int previous = ring.after(team.rank, -1);
  const int next = ring.after(team.rank, 1);
  FifoSteps<Group> steps{group, call.reduction};
  steps.inputs.add(staging.neighbour_fifo(previous, 0, share.channel), team.members[previous].pe);
  steps.outputs.add(staging.neighbour_fifo(team.rank, 0, share.channel), team.members[next].pe);

  const bool is_allreduce = call.kind == Kind::kAllreduce;
  const std::size_t whole = call.part_bytes() * (is_allreduce ? 1 : team.size);
  const std::size_t part =
      is_allreduce ? arch::round_up<std::size_t>(arch::divide_up<std::size_t>(whole, team.size), 16)
                   : call.part_bytes();
  const char* const source = call.source.address;
  char* const dest = call.dest.address;

  const auto chunks =
      arch::Tiles::share(part, share.channel, share.channels, ChunkFifo::kSlotBytes);
  chunks.for_each([&](std::size_t at, std::size_t length) SUNDOG_LAMBDA {
    // The chunk in the part of the PE so many places back. An allreduce's last parts may be short.
    const auto offset = [&](int back) { return ring.after(team.rank, -back) * part + at; };
    const auto bytes = [&](int back) {
      return static_cast<unsigned>(arch::lesser(length, whole - arch::lesser(whole, offset(back))));
    };
    const int last = team.size - 1;

    if (call.reduces()) {
      // 1. Send.
      steps.send(source + offset(1), bytes(1));
      // 2. Reduce and send on.
      SUNDOG_NO_UNROLL
      for (int back = 2; back <= last; back++) {
        steps.receive_reduce_send(source + offset(back), bytes(back));
      }
    }
    // 3. This PE's own part.
    if (call.scatters()) return steps.receive_reduce_copy(source + offset(0), dest + at, bytes(0));
    is_allreduce ? steps.receive_reduce_copy_send(source + offset(0), dest + offset(0), bytes(0))
                 : steps.copy_send(source + at, dest + offset(0), bytes(0));
    // 4. Keep and send on.
    SUNDOG_NO_UNROLL
    for (int back = 1; back < last; back++)
      steps.receive_copy_send(dest + offset(back), bytes(back));
    // 5. Keep.
    steps.receive_copy(dest + offset(last), bytes(last));
  });
}

}  // namespace sundog::coll
