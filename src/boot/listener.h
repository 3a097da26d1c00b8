#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "boot/socket.h"

// The guarded door that both the courier and the rendezvous stand behind. A caller connects and
// makes one request: the secret, a length, and that many bytes.
namespace sundog::boot {

constexpr std::size_t kMaxRequestBytes = std::size_t{1} << 20;

// Every user can list the names of sockets, so the secret is no part of the name.
struct Address {
  std::array<std::byte, 16> place;
  std::array<std::byte, 16> secret;

  static Address random();
  std::string socket_name() const;
};

struct Request {
  Descriptor connection;
  pid_t sender = 0;
  std::string body;
  Descriptor enclosed;
};

// Passes on whole requests from this user's processes that know the secret, and drops all else.
class Listener {
 public:
  Listener();

  const Address& address() const { return address_; }

  // Never waits. Once it has returned nothing, more can come only when `sockets()` has one ready.
  std::optional<Request> next();
  std::vector<pollfd> sockets() const;

  // Turns callers away from now on, even if a forked child holds a copy of the socket.
  void close();

 private:
  enum class Progress { kPartial, kWhole, kRejected };

  Progress read(Request& request) const;
  void hold(Request request);

  Address address_;
  Descriptor socket_;
  std::vector<Request> partial_;  // oldest first, each body still with its secret and length
};

// The outcome of making a request. It is kHungUp if nobody listens, or somebody other than us.
struct Call {
  Transfer outcome;
  Descriptor connection;
};

Call call(const Address& address, std::string_view body, Deadline deadline, int enclosed = -1);

}  // namespace sundog::boot
