#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "base/descriptor.h"
#include "bootstrap/listener.h"

namespace sundog::bootstrap {

// Carries file descriptors between the PEs of a node, which is how they come to share memory.
// It deals only with processes of the same user that hold its address. Threads may share one.
class FdChannel {
 public:
  FdChannel();

  // What a peer needs in order to send here. It includes a secret, so it goes only on a peer info.
  const std::string& address() const { return address_; }

  // Leaves a copy of `fd` at `address` without waiting for it to be received. Throws with
  // Cause::kPeer if nobody is there any more. The kernel holds only so many descriptors for a
  // receiver (128 before Linux 5.4) and for a user, and then this does wait: PEs that all send to
  // each other should receive as they go.
  static void send(const std::string& address, std::uint64_t tag, int fd);

  // The descriptor that was sent with `tag`, or an empty one if none comes within `patience`.
  Descriptor receive(std::uint64_t tag, std::chrono::milliseconds patience);

 private:
  bool take_turn(std::unique_lock<std::mutex>& lock, Deadline deadline);

  Listener listener_;  // belongs to the thread whose turn it is
  std::string address_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  bool turn_taken_ = false;
  std::multimap<std::uint64_t, Descriptor> arrived_;
};

}  // namespace sundog::bootstrap
