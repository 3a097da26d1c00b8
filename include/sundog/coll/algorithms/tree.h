// Tree: broadcast, reduce and allreduce, with each PE talking only to its parent and children.
//
//   1. Reduce.     Each PE adds its children's chunks to its own, and sends the sum to its parent.
//   2. Broadcast.  The root sends its result down, and each PE keeps it and passes it on.
//
// A reduce is stage 1 alone, and a broadcast stage 2. All chunks go up before any comes down, so
// that they follow each other closely. Sums are rounded at every level.
//
// Cost, for n bytes on p PEs: log p steps each way, and an inner PE sends 3n in an allreduce.
#pragma once

#include "sundog/coll/fifo_steps.h"

namespace sundog::coll {

// Places count round the ring from the root, and fill the tree level by level. A PE's FIFO 0 leads
// to its parent, and FIFO k to child k. With one child for each PE the tree is a chain.
template <class Group>
SUNDOG_INLINE void run_tree(const Group& group, const TeamView& team, const Staging& staging,
                            const Call& call, const Share& share, int children = 2) {
  const Ring ring = staging.ring(team.rank, team.size);
  const int place = ring.distance(call.root, team.rank);
  const bool is_root = place == 0;
  FifoSteps<Group> up{group, call.reduction};
  FifoSteps<Group> down{group, call.reduction};
  for (int k = 1; k <= children && children * place + k < team.size; k++) {
    const int child = ring.after(call.root, children * place + k);
    up.inputs.add(staging.neighbour_fifo(child, 0, share.channel), team.members[child].pe);
    down.outputs.add(staging.neighbour_fifo(team.rank, k, share.channel), team.members[child].pe);
  }
  if (!is_root) {
    const int parent = ring.after(call.root, (place - 1) / children);
    const int k = 1 + (place - 1) % children;
    up.outputs.add(staging.neighbour_fifo(team.rank, 0, share.channel), team.members[parent].pe);
    down.inputs.add(staging.neighbour_fifo(parent, k, share.channel), team.members[parent].pe);
  }
  const char* const source = call.source.address;
  char* const dest = call.dest.address;
  const auto chunks =
      arch::Tiles::share(call.part_bytes(), share.channel, share.channels, ChunkFifo::kSlotBytes);

  // 1. Reduce.
  if (call.reduces()) {
    chunks.for_each([&](std::size_t at, unsigned bytes) SUNDOG_LAMBDA {
      is_root ? up.receive_reduce_copy(source + at, dest + at, bytes)
              : up.receive_reduce_send(source + at, bytes);
    });
  }
  if (call.kind == Kind::kReduce) return;

  // 2. Broadcast.
  chunks.for_each([&](std::size_t at, unsigned bytes) SUNDOG_LAMBDA {
    if (!is_root) return down.receive_copy_send(dest + at, bytes);
    call.reduces() ? down.send(dest + at, bytes) : down.copy_send(source + at, dest + at, bytes);
  });
}

}  // namespace sundog::coll
