#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "bootstrap/socket.h"

// Addresses, and the sockets that listen at them and call them.
namespace sundog::bootstrap {

// IPv6, or IPv4 in its mapped form (::ffff:a.b.c.d).
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  // Nothing if `address` is of another family.
  static std::optional<IpAddress> of(const sockaddr& address);

  bool is_v4() const;
  bool is_loopback() const;
  bool is_link_local() const;
  std::string text() const;

  bool operator==(const IpAddress&) const = default;
};

struct Endpoint {
  IpAddress address;
  std::array<std::uint8_t, 2> port{};  // in network order; zeros in an empty endpoint

  bool operator==(const Endpoint&) const = default;
  explicit operator bool() const { return port != decltype(port){}; }

  // "192.0.2.1:4000" or "[2001:db8::1]:4000".
  std::string text() const;
};

// Listens at that address alone, and if the port is 0, on one that the kernel picks. Here and
// below, `scope` is the index of the interface that a link-local IPv6 address belongs to.
Descriptor listen_at(const Endpoint& endpoint, unsigned scope = 0);

// The address from which this host would call, if it has a route. Nothing is sent.
std::optional<IpAddress> source_towards(const Endpoint& endpoint);

// This end of a TCP socket.
Endpoint endpoint_of(const Descriptor& socket);

struct Dialled {
  Descriptor connection;
  int error = 0;     // an errno if there is no connection: ETIMEDOUT at the deadline
  IpAddress source;  // from which the kernel called, if it had a route
};

// Only begins. The socket is writable once it has connected, and fails to send if it cannot.
Dialled begin_dial(const Endpoint& endpoint, unsigned scope = 0);
Dialled dial(const Endpoint& endpoint, Deadline deadline, unsigned scope = 0);

}  // namespace sundog::bootstrap
