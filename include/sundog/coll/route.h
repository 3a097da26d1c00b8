// Which channels carry a message, and in what tiles. Both of its ends work out the same.
#pragma once

#include "sundog/coll/staging.h"
#include "sundog/coll/team.h"

namespace sundog::coll {

struct Message {
  char* buffer;
  std::size_t bytes;
  std::int16_t peer;
  bool is_send;
  std::int32_t next;  // the index of the next message with the same peer and direction, if any
  char* at_peer;      // the buffer as the peer addresses it, if that is to use it in place
};

// A long message is spread over many channels. A short one has a single channel, which depends on
// the distance between its ends, so that different peers' are served side by side.
struct Routes {
  static constexpr unsigned kLeastTile = 8 << 10;

  const TeamView& team;
  const Staging& staging;
  unsigned channel;

  // This channel's place among those that carry the message. The first carries even an empty one,
  // and so sees any disagreement on the size.
  SUNDOG_INLINE unsigned place(const Message& message) const {
    const auto size = static_cast<unsigned>(team.size);
    const int ahead = receiver(message) - sender(message);
    const unsigned distance = ahead < 0 ? ahead + size : ahead;
    const unsigned unwrapped = channel + distance * staging.fifo_channels / size;
    return unwrapped < staging.fifo_channels ? unwrapped : unwrapped - staging.fifo_channels;
  }

  SUNDOG_INLINE arch::Tiles tiles(const Message& message) const {
    const unsigned channels = staging.fifo_channels;
    if (message.bytes > kLeastTile * channels) {
      return arch::Tiles::share(message.bytes, place(message), channels, ChunkFifo::kSlotBytes);
    }
    return {place(message) * kLeastTile, kLeastTile, channels * kLeastTile, message.bytes};
  }

  SUNDOG_INLINE ChunkFifo fifo(const Message& message) const {
    return staging.message_fifo(sender(message), receiver(message), channel);
  }

  SUNDOG_INLINE int pe(const Message& message) const { return team.members[message.peer].pe; }

  // `label` is the size that the sender gave.
  template <class Group>
  SUNDOG_INLINE void check_size(const Group& group, const Message& message,
                                std::uint64_t label) const {
    if (label == message.bytes) return;
    group.fail({arch::Problem::kMessageSize, {std::uint64_t(pe(message)), label, message.bytes}});
  }

 private:
  SUNDOG_INLINE int sender(const Message& message) const {
    return message.is_send ? team.rank : message.peer;
  }
  SUNDOG_INLINE int receiver(const Message& message) const {
    return message.is_send ? message.peer : team.rank;
  }
};

}  // namespace sundog::coll
