// One-shot: any large call on private buffers. For each tile:
//
//   1. Stage.    Each sender copies the tile into its stage, and all shake hands.
//   2. Collect.  Each receiver copies or reduces what is meant for it, from the senders' stages.
//
// Cost: one handshake a tile. In an allreduce of n bytes each of p PEs reads (p + 1)n and writes
// 2n.
#pragma once

#include "sundog/coll/stage_steps.h"

namespace sundog::coll {

template <class Group, class AnyReduction>
SUNDOG_INLINE void run_one_shot(const Group& group, const TeamView& team, const Call& call,
                                AnyReduction reduction, StageSteps<Group>& steps,
                                unsigned channels) {
  steps.tiles(channels).for_each([&](std::size_t at, std::size_t tile) SUNDOG_LAMBDA {
    const auto length = static_cast<unsigned>(tile);
    char* const dest = call.dest.address + at;

    // 1. Stage: a piece for each receiver, or one for all.
    const Pieces pieces = steps.without_own(
        {call.source.address + at, call.part_bytes(), steps.protocol().place(1, length), length,
         ~0U, call.parts_sent(team), call.scatters() ? team.rank : 0});
    steps.stage_and_handshake(pieces);

    // 2. Collect. An average of integers is divided in the stage's free half.
    if (!call.reduces()) {
      if (!call.has_result_already(team)) gather_parts(steps.protocol(), team, call, at, length);
    } else if (call.receives(team)) {
      char* const result = call.scales_result() ? steps.stages().next_outbox() : dest;
      steps.reduce_own_piece(reduction, pieces, result);
      if (call.scales_result()) {
        group.sync();
        arch::copy_each<arch::Passing::kDest>(group, 1, length, [&](int /*only*/) {
          return arch::Piece{dest, result, length};
        });
      }
    }
    group.sync();  // all have read this tile before any fills the stage again
  });
}

}  // namespace sundog::coll
