// One step of a halo exchange, by a CPU thread or by the blocks of a grid. Its stages are:
//
//   1. send()    never waits, so any number of blocks may share it
//   2. await()   one group waits for the neighbours
//   3. unpack()  if View::must_unpack()
//
// Tiles reach a neighbour in one of two ways.
//
// Staged: the sender packs them into the neighbour's inbox, and then signals the step's number. The
// inbox has two halves, used in turn. A half is free again two steps later, since by then the
// sender has seen the neighbour begin the step between, and so end the one before.
//
// Direct, if the fields are in heaps that the two map: both arrive at a word of the tile's, and
// whichever is second copies it from field to field. So a PE that has begun is never needed again,
// and none waits before it copies.
#pragma once

#include "sundog/halo/copy.h"

namespace sundog::halo {

// Whether this is the last of `total` to count. It has then acquired what the others did before,
// and the count is zero again.
SUNDOG_INLINE bool is_last(std::uint32_t* count, std::uint32_t total, arch::Scope scope) {
  if (total == 1) return true;
  arch::fence_release(scope);
  if (arch::fetch_update(count, arch::Update::kAdd, 1U, 0U, scope) + 1 != total) return false;
  arch::fence_acquire(scope);
  arch::store_relaxed(count, 0U, scope);
  return true;
}

// Which of the groups that make a call this one is.
struct Share {
  unsigned index = 0;
  unsigned count = 1;
};

// A `Port` has what differs between the two kinds of processor:
//
//   kAlternates                                 whether outgoing and incoming tiles go in turn
//   fetch(view, tile)                           its `boxes`, and its `neighbour` if it has one
//   release_fields()                            before a neighbour is told that it may use them
//   broadcast(word)                             the first thread's word, for all of the group
//   put_signal(neighbour, offset, bytes, step)  from the outbox to a neighbour that is not mapped
//   before_receiving(arrival)                   may give a direct tile's sender time to arrive
template <class Group, class Port>
class Exchange {
 public:
  SUNDOG_INLINE Exchange(const Group& group, Port port, const View& view, const Fields& fields)
      : group_(group),
        port_(port),
        view_(view),
        fields_(fields),
        step_(arch::load_relaxed(&view.state->completed, group.scope) + 1) {}

  SUNDOG_INLINE void send(Share share) const {
    const int end = fields_.are_symmetric ? view_.tile_count : view_.first_incoming;
    for_tiles(0, end, share, [&](int turn, int field) SUNDOG_LAMBDA {
      const int index = Port::kAlternates && fields_.are_symmetric ? alternating(turn) : turn;
      const bool is_incoming = index >= view_.first_incoming;
      const Tile tile = view_.tiles[index];
      const auto& work = port_.fetch(view_, tile);
      char* dest = fields_.at[field];
      char* source = dest;
      if (tile.neighbour == Tile::kSelf)
        return copy(group_, work.boxes, {dest, kDest}, {source, kSource});
      const Neighbour& neighbour = work.neighbour;
      if (!is_direct(neighbour)) {
        if (is_incoming) return;
        copy(group_, work.boxes, packed(neighbour.outbox, field), {source, kSource});
        return count_packed(neighbour);
      }

      if (is_incoming) port_.before_receiving(tile.arrivals + field);
      const std::uint64_t theirs = arrive(tile.arrivals + field, fields_.at[field]);
      if (theirs == 0) return;
      (is_incoming ? source : dest) = neighbour.heap + (theirs - 1);
      copy(group_, work.boxes, {dest, kDest}, {source, kSource});
      count_copy(neighbour);
    });
  }

  SUNDOG_INLINE void await() const {
    for (int i = group_.rank(); i < view_.neighbour_count; i += group_.size()) {
      await(Neighbour(view_.neighbours[i]));
    }
    group_.sync();
    if (group_.rank() == 0 && !view_.must_unpack(fields_)) complete();
  }

  SUNDOG_INLINE void unpack(Share share) const {
    for_tiles(
        view_.first_incoming, view_.tile_count, share, [&](int index, int field) SUNDOG_LAMBDA {
          const Tile tile = view_.tiles[index];
          const auto& work = port_.fetch(view_, tile);
          const Neighbour& neighbour = work.neighbour;
          if (!is_direct(neighbour))
            copy(group_, work.boxes, {fields_.at[field], kDest}, packed(neighbour.inbox, field));
        });
    group_.sync();
    if (group_.rank() == 0 && is_last(&view_.state->unpackers, share.count, group_.scope))
      complete();
  }

  // One thread says that one of the parties for which a stream waits is done.
  SUNDOG_INLINE void count_for(const StreamRelease& release) const {
    if (release.ticket == nullptr) return;
    if (is_last(release.counts + step_ % StreamRelease::kCounts, release.parties, group_.scope)) {
      arch::store_release(release.ticket, 0U, arch::Scope::kSystem);
    }
  }

 private:
  template <class Visit>
  SUNDOG_INLINE void for_tiles(int first, int end, Share share, Visit visit) const {
    const auto fields = static_cast<unsigned>(view_.fields);
    SUNDOG_NO_UNROLL
    for (unsigned i = first * fields + share.index; i < end * fields; i += share.count) {
      visit(static_cast<int>(i / fields), static_cast<int>(i % fields));
    }
  }

  SUNDOG_INLINE bool is_direct(const Neighbour& neighbour) const {
    return fields_.are_symmetric && neighbour.heap != nullptr;
  }

  // Outgoing and incoming tiles in turn. Along the last axis a cell that goes out and the ghost
  // cell beside it share a sector of memory, which is thus fetched once.
  SUNDOG_INLINE int alternating(int turn) const {
    const int outgoing = view_.first_incoming;
    const int pairs = arch::lesser(outgoing, view_.tile_count - outgoing);
    if (turn < 2 * pairs) return turn / 2 + turn % 2 * outgoing;
    return pairs < outgoing ? turn - pairs : turn;
  }

  SUNDOG_INLINE Buffer packed(const Mailbox& mailbox, int field) const {
    return {mailbox.start + (step_ % 2 * view_.fields + field) * mailbox.field_bytes, kPacked};
  }

  // Whichever group packs a message's last tile sends it.
  SUNDOG_INLINE void count_packed(const Neighbour& to) const {
    group_.sync();
    if (group_.rank() != 0 || !is_last(&to.own->packed, to.tiles_out, group_.scope)) return;
    if (to.theirs == nullptr) {
      return port_.put_signal(to, packed(to.outbox, 0).start - to.outbox.start,
                              view_.fields * to.outbox.field_bytes, step_);
    }
    arch::store_release(&to.theirs->signal, step_, group_.scope);
    count_for(to.release);
  }

  // Returns 0 if this PE is first, and otherwise one more than the offset of the neighbour's field,
  // which may be anywhere in its heap.
  SUNDOG_INLINE std::uint64_t arrive(std::uint64_t* arrival, const char* field) const {
    std::uint64_t theirs = 0;
    if (group_.rank() == 0) {
      port_.release_fields();
      theirs = arch::fetch_update<std::uint64_t>(arrival, arch::Update::kSwap,
                                                 view_.heap.offset_of(field) + 1, 0, group_.scope);
      if (theirs != 0) {
        arch::fence_acquire(group_.scope);
        arch::store_relaxed<std::uint64_t>(arrival, 0, group_.scope);
      }
    }
    return port_.broadcast(theirs);
  }

  // Both wait for every tile: the one for its ghost cells, and the other to reuse its own.
  SUNDOG_INLINE void count_copy(const Neighbour& neighbour) const {
    group_.sync();
    if (group_.rank() != 0) return;
    const auto completes = [&](Link* link) {
      return arch::fetch_update(&link->copied, arch::Update::kAdd, 1U, 0U, group_.scope) + 1 ==
             neighbour.tiles_out + neighbour.tiles_in;
    };
    arch::fence_release(group_.scope);
    const bool completes_own = completes(neighbour.own);
    if (completes(neighbour.theirs)) count_for(neighbour.release);
    if (completes_own) count_for(view_.release);
  }

  SUNDOG_INLINE void await(const Neighbour& neighbour) const {
    Link& link = *neighbour.own;
    const arch::Scope scope = group_.scope;
    if (!is_direct(neighbour)) {
      arch::wait(group_, neighbour.pe,
                 [&] { return arch::begin_acquire(&link.signal, scope) >= step_; });
      return arch::end_acquire();
    }
    arch::wait(group_, neighbour.pe, [&] {
      if (arch::load_relaxed(&link.signal, scope) == step_) {
        group_.fail({arch::Problem::kHaloMemory, {std::uint64_t(neighbour.pe)}});
      }
      return arch::begin_acquire(&link.copied, scope) == neighbour.tiles_out + neighbour.tiles_in;
    });
    arch::end_acquire();
    arch::store_relaxed(&link.copied, 0U, scope);  // no tile is copied until this PE arrives again
  }

  SUNDOG_INLINE void complete() const {
    arch::store_relaxed(&view_.state->completed, step_, group_.scope);
  }

  const Group group_;
  const Port port_;
  const View& view_;
  const Fields& fields_;
  const std::uint64_t step_;
};

}  // namespace sundog::halo
