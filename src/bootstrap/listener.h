#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "bootstrap/session.h"
#include "bootstrap/tcp.h"

// The guarded address that stands before every listening socket. A caller connects, shows that it
// belongs, and makes one request: a length, and that many bytes. On the Unix socket it shows the
// secret itself. By TCP it makes a TLS handshake, and so sends nothing that others could use.
namespace sundog::bootstrap {

constexpr std::size_t kMaxRequestBytes = std::size_t{1} << 20;

// A crowded listener drops a caller that is slow to speak, which over TCP looks like any hang-up.
// So a caller tries this many times.
constexpr int kMaxCalls = 16;

// Every user can list the names of sockets, so the secret is no part of the name.
struct Address {
  std::array<std::byte, 16> place;
  std::array<std::byte, 16> secret;

  static Address random();
  std::string socket_name() const;
  // For TLS. The key of the user's settings, if any, is needed as well as the secret.
  std::string key_with(std::string_view users_key) const;
};

struct Request {
  Session connection;
  pid_t sender = 0;  // stays 0 for a caller from the network
  std::string body;
  Descriptor enclosed;
};

// Passes on the whole requests of such callers, and drops all else. On its Unix socket it hears
// only this user's processes.
class Listener {
 public:
  explicit Listener(const Address& address = Address::random());

  const Address& address() const { return address_; }

  // Hears callers by TCP as well, if they have `key`. The others are the arguments of listen_at().
  void open_to_network(std::string key, const Endpoint& endpoint, unsigned scope = 0) {
    key_ = std::move(key);
    network_socket_ = listen_at(endpoint, scope);
  }
  Endpoint endpoint() const {
    return network_socket_ ? endpoint_of(network_socket_.descriptor()) : Endpoint();
  }

  // Never waits. Once it has returned nothing, more can come only when `sockets()` has one ready.
  std::optional<Request> next();
  std::vector<pollfd> sockets() const;

  // Turns callers away from now on.
  void close();

 private:
  enum class Progress { kPartial, kWhole, kRejected };

  std::optional<Request> accept_from(const NotInherited& socket);
  Progress read(Request& request) const;
  void hold(Request request);

  Address address_;
  std::string key_;
  NotInherited socket_;
  NotInherited network_socket_;
  std::vector<Request> partial_;  // oldest first, each body still with its length and any secret
};

// For TCP, and for the Unix socket.
std::string encode_request(std::string_view body);
std::string encode_request(const Address& address, std::string_view body);

// The outcome of making a request on this node. It is kHungUp if nobody listens, or somebody other
// than us.
struct Call {
  Transfer outcome;
  Descriptor connection;
};

Call call(const Address& address, std::string_view body, Deadline deadline, int enclosed = -1);

}  // namespace sundog::bootstrap
