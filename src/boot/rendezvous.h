#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "boot/monitor.h"

namespace sundog::boot {

// Says where the PEs of one world meet, and holds the secret that admits them. It is plain data,
// and serves as the unique id of NCCL and NVSHMEM.
struct Ticket {
  std::array<std::byte, 128> bytes{};
};

// From where PEs can come to a rendezvous.
enum class Reach {
  kNode,          // this one alone: no network port is opened
  kNetwork,       // any, by TCP on the interface that the settings choose
  kNetworkIfAny,  // likewise, but a host with no network is no error, as the world may be on it
};

// Opens a meeting place for one world. A thread of this process serves it until all have met, and
// calls them by `noun` if it has to report a stall.
Ticket open_rendezvous(Reach reach = Reach::kNode, const Settings& settings = {},
                       const char* noun = "PE");

// Whether this process opened the rendezvous, and still serves it.
bool serves(const Ticket& ticket);
// If so, frees it before all have met. PEs that wait there fail with `reason`.
void close_rendezvous(const Ticket& ticket, const std::string& reason);

// Hands in this PE's card and returns everyone's, by rank, once all `size` PEs have come. Throws on
// every PE if one is absent at the timeout, dies, repeats a rank, or differs in size or version.
//
// If, and only if, the PEs turn out to be on several nodes (see Node), all must call this a second
// time with the same ticket. That round carries what only such a world has: network addresses.
std::vector<std::string> meet(const Ticket& ticket, int rank, int size, std::string_view card,
                              std::chrono::milliseconds timeout);

// The first meet() of a start-up that goes on afterwards, and must learn of a death meanwhile.
struct Attendance {
  std::vector<std::string> cards;
  StartupMonitor monitor;
};
Attendance attend(const Ticket& ticket, int rank, int size, std::string_view card,
                  std::chrono::milliseconds timeout);

}  // namespace sundog::boot
