// Ring and tree, for staging on which a PE should talk only to a few neighbours. Their sums depend
// on the order of the PEs round the ring or up the tree, and are rounded at every step.
#pragma once

#include "sundog/coll/collective.h"
#include "sundog/coll/staging.h"

namespace sundog::coll {

template <class Group>
class RelayedCall {
 public:
  SUNDOG_INLINE RelayedCall(const Group& group, const TeamView& team, const Staging& staging,
                            const Call& call, unsigned channel, unsigned channels)
      : group_(group),
        team_(team),
        staging_(staging),
        call_(call),
        channel_(channel),
        channels_(channels) {}

  // Besides comparing signatures, the handshake shows that the last call has emptied this channel's
  // FIFOs.
  SUNDOG_INLINE void run(Algorithm algorithm) const {
    Channel<Group> channel(group_, team_, channel_, Signature::of(team_, call_, algorithm));
    channel.begin_call();
    announce(channel);
    channel.await();
    group_.sync_or_end();
    channel.leave();

    // A rooted call's ring is a tree in which each PE has one child.
    const bool is_ring = algorithm == Algorithm::kRing && !call_.is_rooted();
    const int fan = algorithm == Algorithm::kTree ? 2 : 1;
    const std::size_t bytes = call_.part_bytes();
    const std::size_t part =
        is_ring && call_.kind == Kind::kAllreduce
            ? arch::round_up<std::size_t>(arch::divide_up<std::size_t>(bytes, team_.size), 16)
            : bytes;
    const auto tiles = arch::Tiles::share(part, channel_, channels_, ChunkFifo::kSlotBytes);
    const int steps = is_ring ? team_.size : 1;

    // Up a tree, every tile goes before any comes down, so that tiles follow each other closely.
    // A ring does both for one tile at a time. There is one call of step(), which is large.
    SUNDOG_NO_UNROLL
    for (int pass = 0; pass < (is_ring ? 1 : 2); pass++) {
      const bool reduces = pass == 0 && call_.reduces();
      const bool spreads =
          (is_ring || pass == 1) && (call_.kind == Kind::kAllreduce || !call_.reduces());
      const int first = reduces ? 0 : steps - (is_ring ? 1 : 0);
      const int end = spreads ? 2 * steps - (is_ring ? 1 : 0) : steps;
      tiles.for_each([&](std::size_t at, std::size_t length) SUNDOG_LAMBDA {
        SUNDOG_NO_UNROLL
        for (int i = first; i < end; i++) {
          step(is_ring ? ring_step(i, end, part, at, length) : tree_step(i == 0, fan, at, length));
        }
      });
    }
  }

 private:
  struct End {
    ChunkFifo fifo;
    int peer;
  };

  // Combines what arrives with this PE's own data, then keeps it, passes it on, or both.
  struct Step {
    End inputs[2];
    End outputs[2];
    int input_count = 0;
    int output_count = 0;
    const char* own = nullptr;
    char* dest = nullptr;
    unsigned bytes = 0;
  };

  SUNDOG_INLINE Ring ring() const {
    return {staging_.ring_table(team_.rank, team_.size), team_.size};
  }
  SUNDOG_INLINE void take(Step& step, int sender, int which) const {
    step.inputs[step.input_count++] = {staging_.neighbour_fifo(sender, which, channel_), sender};
  }
  SUNDOG_INLINE void give(Step& step, int receiver, int which) const {
    step.outputs[step.output_count++] = {staging_.neighbour_fifo(team_.rank, which, channel_),
                                         receiver};
  }

  // A part goes once round the ring to be reduced, ending at its owner in step size - 1, and from
  // there once more round to be kept by all.
  SUNDOG_INLINE Step ring_step(int i, int end, std::size_t part, std::size_t at,
                               std::size_t length) const {
    const int home = team_.size - 1;
    const std::size_t offset = ring().after(team_.rank, -1 - i) * part + at;
    Step step;
    if (i > (call_.reduces() ? 0 : home)) take(step, ring().after(team_.rank, -1), 0);
    if (i + 1 < end) give(step, ring().after(team_.rank, 1), 0);
    if (i <= home) step.own = call_.source.address + (call_.reduces() ? offset : at);
    if (i >= home) step.dest = call_.dest.address + (call_.scatters() ? at : offset);
    const std::size_t limit = call_.kind == Kind::kAllreduce ? call_.part_bytes() : offset + length;
    step.bytes =
        static_cast<unsigned>(arch::lesser(offset + length, limit) - arch::lesser(offset, limit));
    return step;
  }

  // Places count round the ring from the root, and fill the tree level by level. FIFO 0 leads to
  // the parent, the others to children.
  SUNDOG_INLINE Step tree_step(bool is_upward, int fan, std::size_t at, std::size_t length) const {
    const int place = ring().distance(call_.root, team_.rank);
    const int parent = ring().after(call_.root, (place - 1) / fan);
    Step step;
    for (int k = 1; k <= fan && fan * place + k < team_.size; k++) {
      const int child = ring().after(call_.root, fan * place + k);
      is_upward ? take(step, child, 0) : give(step, child, k);
    }
    if (place > 0) is_upward ? give(step, parent, 0) : take(step, parent, 1 + (place - 1) % fan);
    if (is_upward || place == 0) {
      step.own = (is_upward || !call_.reduces() ? call_.source : call_.dest).address + at;
    }
    if (!is_upward || place == 0) step.dest = call_.dest.address + at;
    step.bytes = static_cast<unsigned>(length);
    return step;
  }

  SUNDOG_INLINE char* await_slot(const End& end, bool to_fill) const {
    char* slot = nullptr;
    arch::wait(group_, team_.members[end.peer].pe, [&] {
      slot = end.fifo.next_slot(to_fill, group_.scope);
      return group_.all(slot != nullptr);
    });
    return slot;
  }

  SUNDOG_INLINE void step(const Step& step) const {
    const char* sources[3] = {};
    char* dests[3] = {};
    int source_count = 0;
    int dest_count = 0;
    for (int i = 0; i < step.input_count; i++)
      sources[source_count++] = await_slot(step.inputs[i], false);
    for (int i = 0; i < step.output_count; i++)
      dests[dest_count++] = await_slot(step.outputs[i], true);
    if (step.own != nullptr) sources[source_count++] = step.own;
    if (step.dest != nullptr) dests[dest_count++] = step.dest;

    if (source_count == 1) {
      arch::copy_each<arch::Passing::kNeither>(group_, dest_count, step.bytes, [&](int i) {
        return arch::Piece{dests[i], sources[0], step.bytes};
      });
    } else {
      arch::reduce(group_, call_.reduction,
                   arch::Buffers(dest_count, [&](int i) { return dests[i]; }),
                   arch::Buffers(source_count, [&](int i) { return sources[i]; }),
                   arch::Tiles::whole(step.bytes));
    }

    group_.sync_or_end();
    if (group_.rank() == 0) {
      for (int i = 0; i < step.input_count; i++) step.inputs[i].fifo.pass(false, group_.scope);
      for (int i = 0; i < step.output_count; i++) step.outputs[i].fifo.pass(true, group_.scope);
    }
    group_.sync();
  }

  const Group& group_;
  const TeamView& team_;
  const Staging& staging_;
  const Call& call_;
  unsigned channel_;
  unsigned channels_;
};

}  // namespace sundog::coll
