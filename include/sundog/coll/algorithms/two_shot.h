// Two-shot: a large allreduce on private buffers, as a reduce-scatter and an allgather. For each
// tile, which has a slice for each PE:
//
//   1. Stage.           Each PE copies the others' slices into its stage, and all shake hands.
//   2. Reduce-scatter.  Each reduces its slice from all the stages, into the other half of its own.
//   3. Allgather.       All shake hands again, and each copies out every PE's slice.
//
// Cost: two handshakes a tile. For n bytes each PE reads and writes under 3n, whatever their
// number.
#pragma once

#include "sundog/arch/opaque.h"
#include "sundog/coll/stage_steps.h"

namespace sundog::coll {

template <class Group, class AnyReduction>
SUNDOG_INLINE void run_two_shot(const Group& group, const TeamView& team, const Call& call,
                                AnyReduction reduction, StageSteps<Group>& steps,
                                unsigned channels) {
  steps.tiles(channels).for_each([&](std::size_t at, std::size_t tile) SUNDOG_LAMBDA {
    const auto length = static_cast<unsigned>(tile);
    // Without opaque() the kernel spills registers, and a long call takes 5% longer.
    const unsigned slice =
        arch::opaque(arch::round_up(arch::divide_up<unsigned>(length, team.size), 128U));
    char* const dest = call.dest.address + at;

    // 1. Stage.
    const Pieces slices = steps.without_own(
        {call.source.address + at, slice, slice, slice, length, team.size, team.rank});
    steps.stage_and_handshake(slices);

    // 2. Reduce-scatter. A slice that skipped the stage on its way in skips it on its way out.
    steps.reduce_own_piece(reduction, slices, steps.stages().next_outbox(),
                           dest + team.rank * slice, slices.unstaged >= 0);

    // 3. Allgather.
    steps.channel().begin_epoch();
    steps.handshake();
    arch::copy_each<arch::Passing::kDest>(group, team.size, slice, [&](int i) {
      return arch::Piece{dest + i * slice, steps.stages().inbox(i), slices.staged_bytes(i)};
    });
    group.sync();  // all have read this tile before any fills the stage again
  });
}

}  // namespace sundog::coll
