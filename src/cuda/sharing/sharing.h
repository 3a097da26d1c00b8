// What a team has for ranks that share a GPU, and both of its launchers use.
#pragma once

#include "cuda/sharing/peer_buffers.h"
#include "cuda/sharing/stream_waits.h"
#include "cuda/sizing.h"

namespace sundog::cuda {

struct Sharing {
  Sharing(const Device& owner, StreamWaits& waits)
      : device(owner), stream_waits(waits), word(waits.take_word()) {}

  // The wait word, if a call that moves so much is to wait in its stream.
  const int* word_for(std::size_t bytes, Queueing queueing) const {
    return may_block(queueing) && should_wait_in_stream(device.placement(), bytes) ? word.get()
                                                                                   : nullptr;
  }
  // Whether a call may be several steps, of which one waits for a peer before the next starts.
  bool may_block(Queueing queueing) const {
    return queueing == Queueing::kAlone && !device.placement().shares_context;
  }

  const Device& device;
  StreamWaits& stream_waits;
  const std::shared_ptr<const int> word;

  // Only a communicator has these.
  std::optional<PeerBuffers> buffers;
  LeaderStages stages;
  MessageState* message_state = nullptr;  // rank 0's
  unsigned slot_bytes = 0;
};

}  // namespace sundog::cuda
