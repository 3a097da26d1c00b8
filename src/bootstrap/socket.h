#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.h"

// Sockets with deadlines. No call here raises SIGPIPE, is cut short by a signal, or makes a
// descriptor that survives exec. All of them raise the soft limit on open files when it pinches,
// and a CancellationScope can end their waits.
namespace sundog::bootstrap {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

enum class Transfer { kDone, kHungUp, kTimedOut };

// The time `patience` from now. A patience too long to add is as good as for ever.
Deadline deadline_after(std::chrono::milliseconds patience);

// Sleeps until one of the sockets is ready. False if the deadline comes first.
bool await_any(std::span<pollfd> sockets, Deadline deadline);

// Sleeps briefly, before retrying what the kernel has no event for. False once it is too late.
bool nap(Deadline deadline, std::chrono::milliseconds length = std::chrono::milliseconds(1));

// Empty, with errno set, on failure.
Descriptor open_socket(int family, int type);

Descriptor unix_socket(int type);
// Two of them, connected to each other.
std::pair<Descriptor, Descriptor> socket_pair(int type);

// Names are in the abstract namespace, so they vanish with the socket and leave nothing on disk.
// Both return false and set errno on failure.
bool bind_to(const Descriptor& socket, std::string_view name);
bool connect_to(const Descriptor& socket, std::string_view name);

// The next connection in the backlog, or an empty descriptor if there is none.
Descriptor accept_next(const Descriptor& listener);

// Who is at the other end, by the kernel's word.
ucred peer_of(const Descriptor& socket);

// Removes from `bytes` what it sends. A copy of `enclosed`, unless negative, goes with the first.
Transfer send_all(int socket, std::string_view& bytes, Deadline deadline, int enclosed = -1);

// Appends at least one byte to `bytes`. A descriptor that comes along is stored in `enclosed`.
Transfer receive_some(int socket, std::string& bytes, Deadline deadline,
                      Descriptor* enclosed = nullptr);

}  // namespace sundog::bootstrap
