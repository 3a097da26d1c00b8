#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "base/descriptor.h"

namespace sundog::boot {

// Carries file descriptors between the PEs of a node, which is how they come to share memory.
// It deals only with processes of the same user that hold its address. Threads may share one.
class Courier {
 public:
  Courier();

  // What a peer needs in order to send here. It includes a secret, so it goes only on a card.
  const std::string& address() const { return address_; }

  // Leaves a copy of `fd` at `address` without waiting for it to be received. Throws with
  // Cause::kPeer if nobody is there any more.
  static void send(const std::string& address, std::uint64_t tag, int fd);

  // The descriptor that was sent with `tag`, or an empty one if none comes within `patience`.
  Descriptor receive(std::uint64_t tag, std::chrono::milliseconds patience);

 private:
  Descriptor listener_;
  std::string address_;
  std::mutex mutex_;
  std::multimap<std::uint64_t, Descriptor> arrived_;
};

}  // namespace sundog::boot
