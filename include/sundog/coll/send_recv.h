// Sends and receives between the members of a team with staging.
#pragma once

#include "sundog/coll/route.h"

namespace sundog::coll {

// Messages with the same peer and direction share FIFOs, and so form a queue. The first message of
// each queue comes first in the list, and each links to its next.
struct MessageQueues {
  const Message* messages;
  int count;
  int queues;
};

// How far a channel has got with a queue.
struct Progress {
  arch::Tiles left;  // of the current message
  char* slot;        // for its next tile, if that moves in this round
  int message;       // -1 once the queue is done
};

// One channel's part in a set of messages. In each round it moves a tile of every queue that can
// move, so neither their order nor the peers' can deadlock it, and they share the cost of polls and
// releases.
template <class Group>
class SendRecv {
 public:
  // `progress` has room for each queue's, where all of the group's threads see it.
  SUNDOG_INLINE SendRecv(const Group& group, const TeamView& team, const Staging& staging,
                         unsigned channel, const MessageQueues& list, Progress* progress)
      : group_(group),
        routes_{team, staging, channel},
        messages_(list.messages),
        queues_(list.queues),
        has_long_queues_(list.count > list.queues),
        progress_(progress) {}

  SUNDOG_INLINE void run() const {
    group_.end_if_given_up();
    for (int queue = group_.rank(); queue < queues_; queue += group_.size()) {
      progress_[queue] = start_at(queue);
    }
    group_.sync_or_end();
    unsigned longest = longest_tile();
    SUNDOG_NO_UNROLL
    for (int oldest = 0; oldest < queues_;) {
      if (progress_[oldest].message < 0) {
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
      if (has_long_queues_) longest = longest_tile();
    }
  }

 private:
  // Skips the messages of which this channel carries nothing.
  SUNDOG_INLINE Progress start_at(int index) const {
    SUNDOG_NO_UNROLL
    for (; index >= 0; index = messages_[index].next) {
      const arch::Tiles tiles = routes_.tiles(messages_[index]);
      if (tiles.first < tiles.end || routes_.place(messages_[index]) == 0) {
        return {tiles, nullptr, index};
      }
    }
    return {{}, nullptr, -1};
  }

  SUNDOG_INLINE unsigned next_length(int queue) const {
    return static_cast<unsigned>(progress_[queue].left.length(progress_[queue].left.first));
  }

  SUNDOG_INLINE unsigned longest_tile() const {
    unsigned longest = 0;
    SUNDOG_NO_UNROLL
    for (int queue = 0; queue < queues_; queue++) {
      if (next_length(queue) > longest) longest = next_length(queue);
    }
    return longest;
  }

  // Each thread polls for its own queues, and says whether any of them can move.
  SUNDOG_INLINE bool find_slots(int oldest) const {
    bool has_found = false;
    SUNDOG_NO_UNROLL
    for (int queue = oldest + group_.rank(); queue < queues_; queue += group_.size()) {
      if (progress_[queue].message < 0) continue;
      const Message message = messages_[progress_[queue].message];
      const ChunkFifo fifo = routes_.fifo(message);
      char* const slot = fifo.next_slot(message.is_send, group_.scope);
      if (slot == nullptr) continue;
      if (message.is_send) {
        fifo.label(slot) = message.bytes;
      } else {
        routes_.check_size(group_, message, fifo.label(slot));
      }
      progress_[queue].slot = slot;
      has_found = true;
    }
    return has_found;
  }

  template <bool Sends>
  SUNDOG_INLINE void copy_tiles(int oldest, unsigned longest) const {
    constexpr auto kOwnSide = Sends ? arch::Passing::kSource : arch::Passing::kDest;
    arch::copy_each<kOwnSide>(group_, queues_ - oldest, longest, [&](int after) SUNDOG_LAMBDA {
      const int queue = oldest + after;
      char* const slot = progress_[queue].slot;
      if (slot == nullptr || messages_[queue].is_send != Sends) return arch::Piece{};
      char* const own = messages_[progress_[queue].message].buffer + progress_[queue].left.first;
      return arch::Piece{Sends ? slot : own, Sends ? own : slot, next_length(queue)};
    });
  }

  SUNDOG_INLINE void pass_slots(int oldest) const {
    SUNDOG_NO_UNROLL
    for (int queue = oldest + group_.rank(); queue < queues_; queue += group_.size()) {
      Progress& progress = progress_[queue];
      if (progress.slot == nullptr) continue;
      routes_.fifo(messages_[queue]).pass(messages_[queue].is_send, group_.scope);
      progress.slot = nullptr;
      progress.left.first += progress.left.step;
      if (progress.left.first >= progress.left.end) {
        progress = start_at(messages_[progress.message].next);
      }
    }
  }

  const Group& group_;
  Routes routes_;
  const Message* messages_;
  int queues_;
  bool has_long_queues_;
  Progress* progress_;
};

// Several groups that copy one tile. `finished` starts at zero, and is used only if there are.
struct Copiers {
  unsigned index;
  unsigned count;
  std::uint32_t* finished;
};

// One channel's part in a brief message: it is alone in its queue, and has at most one tile there.
// On a GPU each message of a set can have warps to itself, and then needs none of a SendRecv's
// queues. The other end may use either.
template <class Group>
SUNDOG_INLINE void carry_brief(const Group& group, const Routes& routes, const Message& message,
                               Copiers copiers) {
  const auto bytes = static_cast<unsigned>(message.bytes);
  const unsigned at = routes.place(message) * Routes::kLeastTile;
  if (at != 0 && at >= bytes) return;
  const unsigned tile =
      routes.staging.fifo_channels == 1 ? bytes : arch::lesser(Routes::kLeastTile, bytes - at);
  const unsigned each = arch::round_up(arch::divide_up(tile, copiers.count), 128U);
  const unsigned offset = arch::lesser(copiers.index * each, tile);
  const ChunkFifo fifo = routes.fifo(message);
  group.end_if_given_up();
  char* slot = nullptr;
  arch::wait(group, routes.pe(message),
             [&] { return (slot = fifo.next_slot(message.is_send, group.scope)) != nullptr; });

  // Compared only after the copy, so that its loads need not wait for this one.
  const std::uint64_t label = message.is_send ? message.bytes : fifo.label(slot);
  char* const own = message.buffer + at + offset;
  arch::copy(group, message.is_send ? slot + offset : own, message.is_send ? own : slot + offset,
             arch::lesser(each, tile - offset));
  routes.check_size(group, message, label);

  if (!group.all(true) || group.rank() != 0) return;  // unless a thread has given up
  if (copiers.count > 1) {
    arch::fence_block();
    if (arch::fetch_update(copiers.finished, arch::Update::kAdd, 1U, {}, group.scope) + 1 !=
        copiers.count)
      return;
  }
  if (message.is_send) fifo.label(slot) = label;
  fifo.pass(message.is_send, group.scope);
}

}  // namespace sundog::coll
