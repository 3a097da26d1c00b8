#include "bootstrap/socket.h"

#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <limits>
#include <thread>

#include "base/cancellation.h"
#include "base/error.h"
#include "bootstrap/file_limit.h"

namespace sundog::bootstrap {
namespace {

using std::chrono::milliseconds;

template <class Open>
Descriptor open_with_room(Open open) {
  reserve_standard_descriptors();  // every start-up comes here before it shares any memory
  int fd = open();
  while (fd < 0 && errno == EMFILE && raise_file_limit()) fd = open();
  return leave_spare_numbers(Descriptor(fd));
}

template <class Call>
bool with_address(Call call, const Descriptor& socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = 1 + name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + length) == 0;
}

// Whether an errno says that a connection is over, and nothing about this process.
bool is_lost(int error) {
  constexpr std::array kLosses{EPIPE,       ECONNRESET,   ECONNABORTED, ENOTCONN,
                               ETIMEDOUT,   EPROTO,       ENETDOWN,     ECONNREFUSED,
                               ENETUNREACH, EHOSTUNREACH, EHOSTDOWN,    ENONET};
  return std::ranges::find(kLosses, error) != kLosses.end();
}

bool await(int socket, short event, Deadline deadline) {
  pollfd watched{socket, event, 0};
  return Clock::now() < deadline && await_any({&watched, 1}, deadline);
}

// The arguments of sendmsg and recvmsg: one buffer, and room for one descriptor.
struct Envelope {
  Envelope(const char* data, std::size_t size, bool with_descriptor)
      : buffer{const_cast<char*>(data), size} {
    header.msg_iov = &buffer;
    header.msg_iovlen = 1;
    if (!with_descriptor) return;
    header.msg_control = control.data();
    // Not CMSG_SPACE: its padding would let a second descriptor in.
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  void enclose(int fd) {
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }

  Descriptor take_enclosed() {
    int fd = -1;
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    }
    return Descriptor(fd);
  }

  iovec buffer;
  msghdr header{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

}  // namespace

Deadline deadline_after(milliseconds patience) {
  return Clock::now() + std::clamp<milliseconds>(patience, {}, std::chrono::years(50));
}

bool await_any(std::span<pollfd> sockets, Deadline deadline) {
  const milliseconds::rep longest = CancellationScope::is_open()
                                        ? CancellationScope::kInterval.count()
                                        : std::numeric_limits<int>::max();
  for (;;) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now()).count();
    const auto slice = std::clamp<milliseconds::rep>(left, 0, longest);
    const int ready = poll(sockets.data(), sockets.size(), static_cast<int>(slice));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) fail_errno("wait on a socket");
    if (Clock::now() >= deadline) return false;
    CancellationScope::poll();
  }
}

bool nap(Deadline deadline, milliseconds length) {
  if (Clock::now() >= deadline) return false;
  CancellationScope::poll();
  std::this_thread::sleep_for(length);
  return true;
}

Descriptor open_socket(int family, int type) {
  return open_with_room([&] { return socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); });
}

Descriptor unix_socket(int type) {
  Descriptor result = open_socket(AF_UNIX, type);
  if (!result) fail_errno("open a Unix socket");
  return result;
}

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array ends{-1, -1};
  Descriptor second = open_with_room([&] {
    socketpair(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data());
    return ends[1];
  });
  if (!second) fail_errno("open a pair of Unix sockets");
  return {leave_spare_numbers(Descriptor(ends[0])), std::move(second)};
}

bool bind_to(const Descriptor& socket, std::string_view name) {
  return with_address(bind, socket, name);
}

bool connect_to(const Descriptor& socket, std::string_view name) {
  return with_address(connect, socket, name);
}

Descriptor accept_next(const Descriptor& listener) {
  Descriptor result =
      open_with_room([&] { return accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC); });
  if (!result && errno != EAGAIN && errno != EINTR && !is_lost(errno)) {
    fail_errno("accept a connection from a peer");
  }
  return result;
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  check_errno(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length),
              "learn who is at the other end of a socket");
  return peer;
}

Transfer send_all(int socket, std::string_view& bytes, Deadline deadline, int enclosed) {
  while (!bytes.empty()) {
    Envelope envelope(bytes.data(), bytes.size(), enclosed >= 0);
    if (enclosed >= 0) envelope.enclose(enclosed);
    const ssize_t sent = sendmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
      enclosed = -1;
    } else if (is_lost(errno)) {
      return Transfer::kHungUp;
    } else if (errno == ETOOMANYREFS) {
      // The limit on open files also caps those in flight between all of a user's processes.
      if (!raise_file_limit() && !nap(deadline)) return Transfer::kTimedOut;
    } else if (errno != EAGAIN && errno != EINTR) {
      fail_errno("send on a socket");
    } else if (!await(socket, POLLOUT, deadline)) {
      return Transfer::kTimedOut;
    }
  }
  return Transfer::kDone;
}

Transfer receive_some(int socket, std::string& bytes, Deadline deadline, Descriptor* enclosed) {
  std::array<char, 8192> chunk;
  for (;;) {
    Envelope envelope(chunk.data(), chunk.size(), enclosed != nullptr);
    const ssize_t received = recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received > 0) {
      bytes.append(chunk.data(), received);
      if (enclosed != nullptr) {
        if (Descriptor fd = envelope.take_enclosed()) *enclosed = std::move(fd);
      }
      return Transfer::kDone;
    }
    if (received == 0 || is_lost(errno)) return Transfer::kHungUp;
    if (errno != EAGAIN && errno != EINTR) fail_errno("receive from a socket");
    if (!await(socket, POLLIN, deadline)) return Transfer::kTimedOut;
  }
}

}  // namespace sundog::bootstrap
