// Sends and receives between the members of a team with links.
#pragma once

#include "sundog/coll/route.h"

namespace sundog::coll {

// How far a lane has got with a message.
struct Progress {
  arch::Tiles left;
  char* slot;  // for its next tile, if that moves in this round
  bool is_done;
};

// One lane's part in a set of messages. In each round it moves a tile of all those that can move,
// so neither their order nor the peers' can deadlock it, and they share the cost of polls and
// releases.
template <class Group>
class Exchange {
 public:
  // `progress` has room for each message's, where all of the group's threads see it.
  SUNDOG_INLINE Exchange(const Group& group, const TeamView& team, const Links& links,
                         unsigned lane, const Message* messages, int count, Progress* progress)
      : group_(group),
        routes_{team, links, lane},
        messages_(messages),
        count_(count),
        progress_(progress) {}

  SUNDOG_INLINE void run() const {
    group_.end_if_given_up();
    for (int i = group_.rank(); i < count_; i += group_.size()) {
      const arch::Tiles tiles = routes_.tiles(messages_[i]);
      progress_[i] = {tiles, nullptr, tiles.first >= tiles.end && routes_.place(messages_[i]) != 0};
    }
    group_.sync();
    const unsigned longest = longest_tile();
    SUNDOG_NO_UNROLL
    for (int oldest = 0; oldest < count_;) {
      if (progress_[oldest].is_done) {
        oldest++;
        continue;
      }
      arch::wait(group_, routes_.pe(messages_[oldest]),
                 [&]() SUNDOG_LAMBDA { return !group_.all(!find_slots(oldest)); });
      copy_tiles</*Sends=*/true>(oldest, longest);
      copy_tiles</*Sends=*/false>(oldest, longest);
      group_.sync_or_end();
      pass_slots(oldest);
      group_.sync();
    }
  }

 private:
  SUNDOG_INLINE unsigned next_length(int i) const {
    return static_cast<unsigned>(progress_[i].left.length(progress_[i].left.first));
  }

  SUNDOG_INLINE unsigned longest_tile() const {
    unsigned longest = 0;
    SUNDOG_NO_UNROLL
    for (int i = 0; i < count_; i++) {
      if (!progress_[i].is_done && next_length(i) > longest) longest = next_length(i);
    }
    return longest;
  }

  SUNDOG_INLINE bool is_due(int i) const {
    if (progress_[i].is_done) return false;
    for (int earlier = messages_[i].follows; earlier >= 0; earlier = messages_[earlier].follows) {
      if (!progress_[earlier].is_done) return false;
    }
    return true;
  }

  // Each thread polls for its own messages, and says whether any of them can move.
  SUNDOG_INLINE bool find_slots(int oldest) const {
    bool has_found = false;
    SUNDOG_NO_UNROLL
    for (int i = oldest + group_.rank(); i < count_; i += group_.size()) {
      if (!is_due(i)) continue;
      const Message message = messages_[i];
      const Pipe pipe = routes_.pipe(message);
      char* const slot = pipe.next_slot(message.is_send, group_.scope);
      if (slot == nullptr) continue;
      if (message.is_send) {
        pipe.label(slot) = message.bytes;
      } else {
        routes_.check_size(group_, message, pipe.label(slot));
      }
      progress_[i].slot = slot;
      has_found = true;
    }
    return has_found;
  }

  template <bool Sends>
  SUNDOG_INLINE void copy_tiles(int oldest, unsigned longest) const {
    constexpr auto kOwnSide = Sends ? arch::Passing::kSource : arch::Passing::kDest;
    arch::copy_each<kOwnSide>(group_, count_ - oldest, longest, [&](int after) SUNDOG_LAMBDA {
      const int i = oldest + after;
      char* const slot = progress_[i].slot;
      if (slot == nullptr || messages_[i].is_send != Sends) return arch::Piece{};
      char* const own = messages_[i].buffer + progress_[i].left.first;
      return arch::Piece{Sends ? slot : own, Sends ? own : slot, next_length(i),
                         /*spends_source=*/!Sends && routes_.links.discards};
    });
  }

  SUNDOG_INLINE void pass_slots(int oldest) const {
    SUNDOG_NO_UNROLL
    for (int i = oldest + group_.rank(); i < count_; i += group_.size()) {
      Progress& progress = progress_[i];
      if (progress.slot == nullptr) continue;
      routes_.pipe(messages_[i]).pass(messages_[i].is_send, group_.scope);
      progress.slot = nullptr;
      progress.left.first += progress.left.step;
      progress.is_done = progress.left.first >= progress.left.end;
    }
  }

  const Group& group_;
  Routes routes_;
  const Message* messages_;
  int count_;
  Progress* progress_;
};

// One lane's part in a brief message that follows no other. On a GPU each message of a set can have
// a warp to itself, and then needs none of an Exchange's books. The other end may use either.
template <class Group>
SUNDOG_INLINE void carry_brief(const Group& group, const Routes& routes, const Message& message) {
  const unsigned at = routes.place(message) * Routes::kLeastTile;
  if (at != 0 && at >= message.bytes) return;
  const Pipe pipe = routes.pipe(message);
  group.end_if_given_up();
  char* slot = nullptr;
  arch::wait(group, routes.pe(message),
             [&] { return (slot = pipe.next_slot(message.is_send, group.scope)) != nullptr; });

  // Compared only after the copy, so that its loads need not wait for this one.
  const std::uint64_t label = message.is_send ? message.bytes : pipe.label(slot);
  char* const own = message.buffer + at;
  arch::copy(group, message.is_send ? slot : own, message.is_send ? own : slot,
             arch::lesser(Routes::kLeastTile, static_cast<unsigned>(message.bytes) - at));
  routes.check_size(group, message, label);

  if (!group.all(true) || group.rank() != 0) return;  // unless a thread has given up
  if (message.is_send) pipe.label(slot) = label;
  pipe.pass(message.is_send, group.scope);
}

}  // namespace sundog::coll
