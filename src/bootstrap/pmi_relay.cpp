#include "bootstrap/pmi_relay.h"

#include <fcntl.h>

#include <array>

#include "base/detached.h"
#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {
namespace {

constexpr Deadline kNever = Deadline::max();

// Whole lines only, as Slurm takes each read for one request. Empty after a hang-up.
std::string receive_lines(int socket) {
  std::string lines;
  while (!lines.ends_with('\n')) {
    if (receive_some(socket, lines, kNever) != Transfer::kDone) return {};
  }
  return lines;
}

bool send_lines(int socket, std::string_view lines) {
  return !lines.empty() && send_all(socket, lines, kNever) == Transfer::kDone;
}

void relay(const Descriptor& mpi, const Descriptor& launcher, const std::string& hello) try {
  if (receive_lines(mpi.get()).empty() || !send_lines(mpi.get(), hello + '\n')) return;
  std::array<pollfd, 2> ends{{{mpi.get(), POLLIN, 0}, {launcher.get(), POLLIN, 0}}};
  while (await_any(ends, kNever)) {
    const int from = ends[0].revents != 0 ? 0 : 1;
    if (!send_lines(ends[1 - from].fd, receive_lines(ends[from].fd))) return;
  }
} catch (const Error& error) {
  say(error.what());
}

Descriptor duplicate(int fd) {
  return Descriptor(check_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate PMI_FD"));
}

}  // namespace

Descriptor relay_second_init(int fd, std::string hello) {
  std::array<int, 2> ends{};
  check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
              "create a socket pair");
  const Descriptor stand_in(ends[0]);
  Descriptor far_end(ends[1]);
  Descriptor launcher = duplicate(fd);
  const OwnThreadsStarted mark("pmi");
  start_detached(relay, std::move(far_end), duplicate(fd), std::move(hello));
  check_errno(dup3(stand_in.get(), fd, O_CLOEXEC), "replace PMI_FD");
  return launcher;
}

}  // namespace sundog::bootstrap
