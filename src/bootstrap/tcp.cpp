#include "bootstrap/tcp.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "base/error.h"

namespace sundog::bootstrap {
namespace {

constexpr std::array<std::uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr std::size_t kV4Offset = kMappedPrefix.size();

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  socklen_t size() const { return any.sa_family == AF_INET ? sizeof v4 : sizeof v6; }
};

// IPv4 goes back to its own family, as a kernel may have no IPv6.
SocketAddress socket_address(const Endpoint& endpoint, unsigned scope) {
  SocketAddress result{};
  if (endpoint.address.is_v4()) {
    result.v4.sin_family = AF_INET;
    std::memcpy(&result.v4.sin_port, endpoint.port.data(), sizeof(in_port_t));
    std::memcpy(&result.v4.sin_addr, &endpoint.address.bytes[kV4Offset], sizeof(in_addr));
  } else {
    result.v6.sin6_family = AF_INET6;
    result.v6.sin6_scope_id = scope;
    std::memcpy(&result.v6.sin6_port, endpoint.port.data(), sizeof(in_port_t));
    std::memcpy(&result.v6.sin6_addr, endpoint.address.bytes.data(), sizeof(in6_addr));
  }
  return result;
}

// A closed connection keeps its port for a minute. A listener may have that port meanwhile only if
// both sockets have allowed it.
void allow_port_reuse(const Descriptor& socket) {
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

// Small messages go at once. A connection that is accepted inherits this.
void send_at_once(const Descriptor& socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

// How a connection that is under way turns out, as an errno.
int await_connection(const Descriptor& socket, Deadline deadline) {
  pollfd watched{socket.get(), POLLOUT, 0};
  if (!await_any({&watched, 1}, deadline)) return ETIMEDOUT;
  int error = 0;
  socklen_t length = sizeof error;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &length) == 0 ? error : errno;
}

}  // namespace

std::optional<IpAddress> IpAddress::of(const sockaddr& address) {
  IpAddress result;
  if (address.sa_family == AF_INET) {
    std::ranges::copy(kMappedPrefix, result.bytes.begin());
    std::memcpy(&result.bytes[kV4Offset], &reinterpret_cast<const sockaddr_in&>(address).sin_addr,
                sizeof(in_addr));
  } else if (address.sa_family == AF_INET6) {
    std::memcpy(result.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr,
                sizeof(in6_addr));
  } else {
    return std::nullopt;
  }
  return result;
}

bool IpAddress::is_v4() const {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), bytes.begin());
}

bool IpAddress::is_loopback() const {
  if (is_v4()) return bytes[kV4Offset] == IN_LOOPBACKNET;
  return std::memcmp(bytes.data(), &in6addr_loopback, bytes.size()) == 0;
}

bool IpAddress::is_link_local() const {
  if (is_v4()) return bytes[kV4Offset] == 169 && bytes[kV4Offset + 1] == 254;
  return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? kV4Offset : 0], text.data(),
            text.size());
  return text.data();
}

std::string Endpoint::text() const {
  const int number = port[0] << 8 | port[1];
  return address.is_v4() ? fmt::format("{}:{}", address.text(), number)
                         : fmt::format("[{}]:{}", address.text(), number);
}

Descriptor listen_at(const Endpoint& endpoint, unsigned scope) {
  const SocketAddress place = socket_address(endpoint, scope);
  const std::string action = "listen at " + (endpoint ? endpoint.text() : endpoint.address.text());
  Descriptor socket = open_socket(place.any.sa_family, SOCK_STREAM);
  if (socket && endpoint) allow_port_reuse(socket);
  if (!socket || bind(socket.get(), &place.any, place.size()) != 0 ||
      listen(socket.get(), std::numeric_limits<int>::max()) != 0) {
    fail_errno(action);
  }
  send_at_once(socket);
  return socket;
}

Endpoint endpoint_of(const Descriptor& socket) {
  SocketAddress place{};
  socklen_t length = sizeof place;
  check_errno(getsockname(socket.get(), &place.any, &length), "learn the address of a socket");
  Endpoint endpoint{.address = IpAddress::of(place.any).value_or(IpAddress())};
  // Both families have the port in the same place.
  std::memcpy(endpoint.port.data(), &place.v4.sin_port, sizeof(in_port_t));
  return endpoint;
}

std::optional<IpAddress> source_towards(const Endpoint& endpoint) {
  const SocketAddress place = socket_address(endpoint, 0);
  const Descriptor socket = open_socket(place.any.sa_family, SOCK_DGRAM);
  if (!socket || connect(socket.get(), &place.any, place.size()) != 0) return std::nullopt;
  return endpoint_of(socket).address;
}

Dialled begin_dial(const Endpoint& endpoint, unsigned scope) {
  const SocketAddress place = socket_address(endpoint, scope);
  Descriptor socket = open_socket(place.any.sa_family, SOCK_STREAM);
  if (!socket && errno != EAFNOSUPPORT) fail_errno("open a TCP socket");
  if (socket) allow_port_reuse(socket);
  if (!socket || (connect(socket.get(), &place.any, place.size()) != 0 && errno != EINPROGRESS)) {
    return {{}, errno, {}};
  }
  send_at_once(socket);
  const Endpoint own = endpoint_of(socket);
  const IpAddress source = own.address;
  // If nobody listens at a port of this host, the kernel may pick that one and connect it to
  // itself.
  if (own == endpoint) return {{}, ECONNREFUSED, source};
  return {std::move(socket), 0, source};
}

Dialled dial(const Endpoint& endpoint, Deadline deadline, unsigned scope) {
  Dialled dialled = begin_dial(endpoint, scope);
  if (dialled.connection) dialled.error = await_connection(dialled.connection, deadline);
  if (dialled.error != 0) dialled.connection = {};
  return dialled;
}

}  // namespace sundog::bootstrap
