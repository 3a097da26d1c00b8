// Passes descriptors and short messages between two PEs, without a team.
#pragma once

#include "bootstrap/fd_channel.h"
#include "monitor/monitor.h"

namespace sundog {

class OutOfBand {
 public:
  OutOfBand(const Monitor& monitor, std::chrono::milliseconds timeout)
      : monitor_(monitor), timeout_(timeout) {}

  std::string address() const { return fd_channel_.address(); }
  // Takes those of this node's PEs, by slot. It precedes all below.
  void introduce(std::vector<std::string> addresses) { addresses_ = std::move(addresses); }

  // For a PE of this node, which asks for the descriptor by its tag.
  void send(int pe, std::uint64_t tag, const Descriptor& descriptor) const;
  Descriptor receive(int pe, std::uint64_t tag);

  // For any PE, even after a failure. Nothing is returned if nothing comes in time.
  void send_message(int pe, std::uint64_t tag, std::string_view message) const;
  std::optional<std::string> receive_message(int pe, std::uint64_t tag);

 private:
  const Domains& domains() const { return monitor_.peers().domains; }
  std::optional<std::string> await_on_node(std::uint64_t tag, std::chrono::milliseconds patience);

  const Monitor& monitor_;
  std::chrono::milliseconds timeout_;
  bootstrap::FdChannel fd_channel_;
  std::vector<std::string> addresses_;
};

}  // namespace sundog
