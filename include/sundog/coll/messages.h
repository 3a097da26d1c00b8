// Sends and receives between the members of a team with links.
#pragma once

#include "sundog/coll/links.h"
#include "sundog/coll/team.h"

namespace sundog::coll {

struct Message {
  char* buffer;
  std::size_t bytes;
  std::int16_t peer;
  bool is_send;
  std::int32_t follows = -1;  // the index of the previous message through the same pipes, if any
};

// How far a lane has got with a message.
struct Progress {
  arch::Tiles left;
  char* slot;  // for its next tile, if that moves in this round
  bool is_done;
};

// One lane's part in a set of messages. In each round it moves a tile of all those that can move,
// so neither their order nor the peers' can deadlock it, and they share the cost of polls and
// releases. A long message is spread over many lanes; a short one has a single lane, which depends
// on the distance between its ends, so that different peers' are served side by side.
template <class Group>
class Exchange {
 public:
  // `progress` has room for each message's, where all of the group's threads see it.
  SUNDOG_INLINE Exchange(const Group& group, const TeamView& team, const Links& links,
                         unsigned lane, const Message* messages, int count, Progress* progress)
      : group_(group),
        team_(team),
        links_(links),
        lane_(lane),
        messages_(messages),
        count_(count),
        progress_(progress) {}

  SUNDOG_INLINE void run() const {
    group_.end_if_given_up();
    for (int i = group_.rank(); i < count_; i += group_.size()) {
      const arch::Tiles tiles = tiles_of(messages_[i]);
      progress_[i] = {tiles, nullptr, tiles.first >= tiles.end && !is_first_lane(messages_[i])};
    }
    group_.sync();
    const unsigned longest = longest_tile();
    SUNDOG_NO_UNROLL
    for (int oldest = 0; oldest < count_;) {
      if (progress_[oldest].is_done) {
        oldest++;
        continue;
      }
      arch::wait(group_, team_.members[messages_[oldest].peer].pe,
                 [&]() SUNDOG_LAMBDA { return !group_.all(!find_slots(oldest)); });
      copy_tiles</*Sends=*/true>(oldest, longest);
      copy_tiles</*Sends=*/false>(oldest, longest);
      group_.sync_or_end();
      pass_slots(oldest);
      group_.sync();
    }
  }

 private:
  static constexpr std::size_t kLeastTile = 8 << 10;

  SUNDOG_INLINE int sender(const Message& message) const {
    return message.is_send ? team_.rank : message.peer;
  }
  SUNDOG_INLINE int receiver(const Message& message) const {
    return message.is_send ? message.peer : team_.rank;
  }

  // This lane's place among those that carry the message.
  SUNDOG_INLINE unsigned place(const Message& message) const {
    const unsigned distance = (receiver(message) - sender(message) + team_.size) % team_.size;
    return (lane_ + distance * links_.pipe_lanes / team_.size) % links_.pipe_lanes;
  }

  // It carries even an empty message, so it sees any disagreement on the size.
  SUNDOG_INLINE bool is_first_lane(const Message& message) const { return place(message) == 0; }

  SUNDOG_INLINE arch::Tiles tiles_of(const Message& message) const {
    const std::size_t spread = kLeastTile * links_.pipe_lanes;
    arch::Tiles tiles = arch::Tiles::share(message.bytes < spread ? spread : message.bytes,
                                           place(message), links_.pipe_lanes, Pipe::kSlotBytes);
    tiles.end = message.bytes;
    return tiles;
  }

  SUNDOG_INLINE Pipe pipe_of(const Message& message) const {
    return links_.message_pipe(sender(message), receiver(message), lane_);
  }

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
      const Pipe pipe = pipe_of(message);
      char* const slot = pipe.next_slot(message.is_send, group_.scope);
      if (slot == nullptr) continue;
      if (message.is_send) {
        pipe.label(slot) = message.bytes;
      } else if (pipe.label(slot) != message.bytes) {
        group_.fail(
            {arch::Problem::kMessageSize,
             {std::uint64_t(team_.members[message.peer].pe), pipe.label(slot), message.bytes}});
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
      return arch::Piece{Sends ? slot : own, Sends ? own : slot, next_length(i)};
    });
  }

  SUNDOG_INLINE void pass_slots(int oldest) const {
    SUNDOG_NO_UNROLL
    for (int i = oldest + group_.rank(); i < count_; i += group_.size()) {
      Progress& progress = progress_[i];
      if (progress.slot == nullptr) continue;
      pipe_of(messages_[i]).pass(messages_[i].is_send, group_.scope);
      progress.slot = nullptr;
      progress.left.first += progress.left.step;
      progress.is_done = progress.left.first >= progress.left.end;
    }
  }

  const Group& group_;
  const TeamView& team_;
  const Links& links_;
  unsigned lane_;
  const Message* messages_;
  int count_;
  Progress* progress_;
};

}  // namespace sundog::coll
