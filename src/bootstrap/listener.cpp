#include "bootstrap/listener.h"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "base/error.h"
#include "base/log.h"
#include "bootstrap/wire.h"

namespace sundog::bootstrap {
namespace {

constexpr std::size_t kSecretBytes = sizeof(Address::secret);

// Connections that may stay open without having shown the secret.
constexpr std::ptrdiff_t kMaxStrangers = 64;
// And those in the middle of a handshake with the key, which are PEs unless they are replays.
constexpr std::ptrdiff_t kMaxHandshakes = 512;

// Takes the same time wherever the first difference is.
bool starts_with_secret(std::string_view bytes, const Address& address) {
  std::byte difference{};
  for (std::size_t i = 0; i < kSecretBytes; i++) {
    difference |= static_cast<std::byte>(bytes[i]) ^ address.secret[i];
  }
  return difference == std::byte{};
}

bool is_stranger(const Request& request) {
  const std::optional<Tls>& tls = request.connection.tls;
  return tls ? !tls->has_seen_key() : request.body.size() < kSecretBytes;
}

bool is_in_handshake(const Request& request) {
  const std::optional<Tls>& tls = request.connection.tls;
  return tls && tls->has_seen_key() && !tls->is_established();
}

// One may only be slow. After a shutdown, unlike a close, either its request can still be read or
// it is cut off and calls again.
void cut_off_oldest(std::span<const Request> requests, bool (*is_chosen)(const Request&),
                    std::ptrdiff_t most) {
  std::ptrdiff_t excess = std::ranges::count_if(requests, is_chosen) - most;
  for (auto oldest = requests.begin(); excess > 0; ++oldest) {
    if (!is_chosen(*oldest)) continue;
    shutdown(oldest->connection.socket.get(), SHUT_RD);
    excess--;
  }
}

// Any stranger can call, so a lack of OpenSSL must not end the listener.
std::optional<Tls> start_server(std::string_view key) try {
  return Tls(Tls::Role::kServer, key);
} catch (const Error& error) {
  warn_once(error.what());
  return std::nullopt;
}

Call dial(const Address& address, Deadline deadline) {
  Descriptor connection = unix_socket(SOCK_STREAM);
  while (!connect_to(connection, address.socket_name())) {
    if (errno == ECONNREFUSED) return {Transfer::kHungUp, {}};
    if (errno != EAGAIN && errno != EINTR) fail_errno("connect to a peer");
    if (!nap(deadline)) return {Transfer::kTimedOut, {}};  // the backlog stayed full
  }
  // Anyone may take over a name once its owner has gone.
  if (peer_of(connection).uid != geteuid()) return {Transfer::kHungUp, {}};
  return {Transfer::kDone, std::move(connection)};
}

}  // namespace

Address Address::random() {
  Address address{};
  // A request this small is never cut short.
  check_errno(TEMP_FAILURE_RETRY(getrandom(&address, sizeof address, 0)), "get random bytes");
  return address;
}

std::string Address::socket_name() const { return "sundog-" + wire::to_hex(place); }

std::string Address::key_with(std::string_view users_key) const {
  return std::string(reinterpret_cast<const char*>(secret.data()), secret.size()).append(users_key);
}

Listener::Listener(const Address& address) : address_(address), socket_(unix_socket(SOCK_STREAM)) {
  if (!bind_to(socket_.descriptor(), address_.socket_name())) fail_errno("name a Unix socket");
  check_errno(listen(socket_.get(), std::numeric_limits<int>::max()), "listen on a Unix socket");
}

std::optional<Request> Listener::next() {
  for (auto held = partial_.begin(); held != partial_.end();) {
    const Progress progress = read(*held);
    if (progress == Progress::kPartial) {
      ++held;
      continue;
    }
    Request request = std::move(*held);
    held = partial_.erase(held);
    if (progress == Progress::kWhole) return request;
  }
  if (std::optional<Request> request = accept_from(socket_)) return request;
  return network_socket_ ? accept_from(network_socket_) : std::nullopt;
}

std::vector<pollfd> Listener::sockets() const {
  std::vector<pollfd> sockets;
  if (socket_) sockets.push_back({socket_.get(), POLLIN, 0});
  if (network_socket_) sockets.push_back({network_socket_.get(), POLLIN, 0});
  for (const Request& request : partial_)
    sockets.push_back({request.connection.socket.get(), POLLIN, 0});
  return sockets;
}

void Listener::close() {
  for (NotInherited* socket : {&socket_, &network_socket_}) {
    if (*socket) shutdown(socket->get(), SHUT_RDWR);
    *socket = {};
  }
  partial_.clear();
}

// A bounded batch, so that a flood of callers cannot keep the owner from its deadline.
std::optional<Request> Listener::accept_from(const NotInherited& socket) {
  for (int batch = 0; batch < kMaxStrangers / 2; batch++) {
    Request request{{accept_next(socket.descriptor())}, 0, {}, {}};
    if (!request.connection) break;
    if (&socket == &socket_) {
      const ucred peer = peer_of(request.connection.socket.descriptor());
      if (peer.uid != geteuid()) continue;
      request.sender = peer.pid;
    } else {
      request.connection.tls = start_server(key_);
      if (!request.connection.tls) continue;
    }
    const Progress progress = read(request);
    if (progress == Progress::kWhole) return request;
    if (progress == Progress::kPartial) hold(std::move(request));
  }
  return std::nullopt;
}

Listener::Progress Listener::read(Request& request) const {
  const std::size_t secret_bytes = request.connection.tls ? 0 : kSecretBytes;
  for (;;) {
    const Transfer transfer =
        request.connection.receive_some(request.body, Deadline(), &request.enclosed);
    if (transfer == Transfer::kTimedOut) return Progress::kPartial;
    if (transfer == Transfer::kHungUp) return Progress::kRejected;
    if (is_stranger(request)) continue;
    if (secret_bytes != 0 && !starts_with_secret(request.body, address_))
      return Progress::kRejected;

    std::string_view rest = std::string_view(request.body).substr(secret_bytes);
    const std::optional<std::uint64_t> length = wire::take_number(rest);
    if (!length) continue;
    if (*length > kMaxRequestBytes || rest.size() > *length) return Progress::kRejected;
    if (rest.size() < *length) continue;
    request.body.erase(0, secret_bytes + wire::kNumberBytes);
    return Progress::kWhole;
  }
}

void Listener::hold(Request request) {
  partial_.push_back(std::move(request));
  cut_off_oldest(partial_, is_stranger, kMaxStrangers);
  cut_off_oldest(partial_, is_in_handshake, kMaxHandshakes);
}

std::string encode_request(std::string_view body) {
  std::string request;
  wire::put_text(request, body);
  return request;
}

std::string encode_request(const Address& address, std::string_view body) {
  return address.key_with({}) + encode_request(body);
}

Call call(const Address& address, std::string_view body, Deadline deadline, int enclosed) {
  const std::string request = encode_request(address, body);
  for (;;) {
    Call attempt = dial(address, deadline);
    if (attempt.outcome != Transfer::kDone) return attempt;
    std::string_view unsent = request;
    attempt.outcome = send_all(attempt.connection.get(), unsent, deadline, enclosed);
    const bool taken_for_idle =
        attempt.outcome == Transfer::kHungUp && unsent.size() == request.size();
    if (!taken_for_idle || !nap(deadline)) return attempt;
  }
}

}  // namespace sundog::bootstrap
