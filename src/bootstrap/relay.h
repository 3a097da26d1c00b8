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
  // Listens at `address`, for holders of the rendezvous's key.
  Relay(const IpAddress& address, std::string key) {
    listener_.open_to_network(std::move(key), {address});
  }

  // What a PE needs in order to call here.
  std::string address() const;

  // Gives `reply` to that many callers. One that stays away has failed, and is named elsewhere.
  void serve(std::string_view reply, int callers, Deadline deadline);

  struct Call {
    Endpoint endpoint;
    Session connection;
    int error;  // as a Dialled's
  };
  // The reply then comes on the connection, if there is one.
  static Call call(std::string_view address, std::string_view key, Deadline deadline);

 private:
  Listener listener_;
};

}  // namespace sundog::bootstrap
