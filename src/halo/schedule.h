// The messages of one PE's exchange, and where they lie in its part of the plan's memory. Any PE
// can work out any other's, so they need not tell each other.
#pragma once

#include <vector>

#include "halo/decomposition.h"
#include "sundog/halo/view.h"

namespace sundog::halo {

// All that one PE sends another for one field.
struct Message {
  std::vector<std::vector<Box>> tiles;
  std::size_t bytes = 0;
};

class Schedule {
 public:
  // On a GPU a tile is up to 32 KiB of one box. A CPU takes a whole message as one.
  Schedule(const Decomposition& decomposition, int rank, bool is_for_gpu);

  struct Peer {
    int rank;
    Message outgoing;  // each has a tile, though it may be empty: its signal frees the inbox
    Message incoming;
    // Offsets in the PE's memory, which begins with its State.
    std::size_t link = 0;
    std::size_t arrivals = 0;
    std::size_t inbox = 0;
    std::size_t outbox = 0;
  };

  const std::vector<Peer>& peers() const { return peers_; }
  const Peer& peer(int rank) const;
  // Across the periodic axes that have one block.
  const Message& to_self() const { return to_self_; }
  // The outboxes come last, since only a PE with a peer that it cannot map needs them.
  std::size_t bytes(bool has_outboxes) const { return has_outboxes ? bytes_ : first_outbox_; }

 private:
  std::vector<Peer> peers_;
  Message to_self_;
  std::size_t first_outbox_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace sundog::halo
