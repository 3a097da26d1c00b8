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

// One lane's part in a set of messages. It moves whichever can move, so neither their order nor the
// peers' can deadlock it. A long message is spread over many lanes; a short one has a single lane,
// which depends on the distance between its ends, so that different peers' are served side by side.
template <class Group>
class Exchange {
 public:
  // `next` has room for an offset into each message, where all of the group's threads see it.
  SUNDOG_INLINE Exchange(const Group& group, const TeamView& team, const Links& links,
                         unsigned lane, const Message* messages, int count, std::size_t* next)
      : group_(group),
        team_(team),
        links_(links),
        lane_(lane),
        messages_(messages),
        count_(count),
        next_(next) {}

  SUNDOG_INLINE void run() const {
    group_.end_if_given_up();
    for (int i = group_.rank(); i < count_; i += group_.size()) {
      const arch::Tiles tiles = tiles_of(messages_[i]);
      next_[i] = tiles.first < tiles.end || is_first_lane(messages_[i]) ? tiles.first : kDone;
    }
    group_.sync();
    SUNDOG_NO_UNROLL
    for (int oldest = 0; oldest < count_;) {
      if (next_[oldest] == kDone) {
        oldest++;
        continue;
      }
      arch::wait(group_, team_.members[messages_[oldest].peer].pe, [&]() SUNDOG_LAMBDA {
        bool has_moved = false;
        SUNDOG_NO_UNROLL
        for (int i = oldest; i < count_; i++) has_moved |= is_due(i) && try_to_move(i);
        return has_moved;
      });
    }
  }

 private:
  static constexpr std::size_t kDone = SIZE_MAX;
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

  SUNDOG_INLINE bool is_due(int i) const {
    if (next_[i] == kDone) return false;
    for (int earlier = messages_[i].follows; earlier >= 0; earlier = messages_[earlier].follows) {
      if (next_[earlier] != kDone) return false;
    }
    return true;
  }

  SUNDOG_INLINE bool try_to_move(int i) const {
    const Message message = messages_[i];
    const Pipe pipe = links_.message_pipe(sender(message), receiver(message), lane_);
    char* const slot = pipe.next_slot(group_, message.is_send);
    if (slot == nullptr) return false;
    if (!message.is_send && pipe.label(slot) != message.bytes) {
      group_.fail(
          {arch::Problem::kMessageSize,
           {std::uint64_t(team_.members[message.peer].pe), pipe.label(slot), message.bytes}});
    }

    const arch::Tiles tiles = tiles_of(message);
    const std::size_t at = next_[i];
    char* const own = message.buffer + at;
    arch::copy(group_, message.is_send ? slot : own, message.is_send ? own : slot,
               tiles.length(at));
    group_.sync_or_end();
    if (group_.rank() == 0) {
      if (message.is_send) pipe.label(slot) = message.bytes;
      pipe.pass(message.is_send, group_.scope);
      next_[i] = at + tiles.step < tiles.end ? at + tiles.step : kDone;
    }
    group_.sync();
    return true;
  }

  const Group& group_;
  const TeamView& team_;
  const Links& links_;
  unsigned lane_;
  const Message* messages_;
  int count_;
  std::size_t* next_;
};

}  // namespace sundog::coll
