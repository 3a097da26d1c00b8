// A communicator's puts, signals and waits. A signal is a count that one rank raises on another,
// and that a wait uses up. All of that state lies with the ranks' memory, so graphs can be
// replayed.
#pragma once

#include <memory>
#include <span>

#include "core/window.h"

namespace sundog {

// A wait, or else a signal with any data before it.
struct OneSidedCall {
  int peer;
  int signal;
  unsigned awaited = 0;  // how many
  std::shared_ptr<const Window> window = {};
  std::size_t offset = 0;
  std::span<const char> source = {};
};

class OneSided {
 public:
  static std::size_t bytes_for(int ranks, int signals) { return sizeof(Counts) * ranks * signals; }

  // Collective. `counts` holds that many zeros, on the GPU if the world has one.
  OneSided(World& world, const rma::SegmentView& counts);

  // There is a stream exactly if there is a GPU.
  void run(const OneSidedCall& call, Stream stream) const;

 private:
  // Of one signal, between this rank and one peer.
  struct Counts {
    std::uint64_t arrived;
    std::uint64_t awaited;
    std::uint64_t sent;  // kept only where this GPU cannot add to the peer's count
  };

  Counts* counts_for(int peer, int signal) const;
  void put(const OneSidedCall& call, Stream stream) const;
  void signal(const OneSidedCall& call, Stream stream) const;
  void wait(const OneSidedCall& call, Stream stream) const;

  World& world_;
  rma::SegmentView counts_;
};

}  // namespace sundog
