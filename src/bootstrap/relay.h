#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bootstrap/listener.h"

// The reply to a rendezvous grows with the number of PEs, so one sender's work would grow with its
// square. PEs that came by TCP therefore pass it down a tree.
namespace sundog::bootstrap {

// The PEs to which anyone sends the reply by TCP.
constexpr int kRelayFanOut = 8;

class Relay {
 public:
  // Listens at `address`, with a secret of its own.
  explicit Relay(const IpAddress& address) { listener_.open_to_network({address}); }

  // What a PE needs in order to call here.
  std::string address() const;

  // Gives `reply` to that many callers. One that stays away has failed, and is named elsewhere.
  void serve(std::string_view reply, int callers, Deadline deadline);

  struct Call {
    Endpoint endpoint;
    Dialled dialled;
  };
  // The reply then comes on the connection, if there is one.
  static Call call(std::string_view address, Deadline deadline);

 private:
  Listener listener_;
};

}  // namespace sundog::bootstrap
