#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "bootstrap/startup_monitor.h"

namespace sundog::bootstrap {

// Says where the PEs of one world meet, and holds the secret that admits them. It is plain data,
// and serves as the unique id of NCCL and NVSHMEM.
struct UniqueId {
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
UniqueId open_rendezvous(Reach reach = Reach::kNode, const Settings& settings = {},
                         const char* noun = "PE");

// What the PEs of that world prove to each other by TLS. Neither part of it is ever sent.
std::string key_of(const UniqueId& unique_id, std::string_view users_key);

// Whether this process opened the rendezvous, and still serves it.
bool serves(const UniqueId& unique_id);
// If so, frees it before all have met. PEs that wait there fail with `reason`.
void close_rendezvous(const UniqueId& unique_id, const std::string& reason);

// Hands in this PE's peer info and returns everyone's, by rank, once all `size` PEs have come.
// Throws on every PE if one is absent at the timeout, dies, repeats a rank, or differs in size or
// version. `users_key` is that of the settings.
//
// If, and only if, the PEs turn out to be on several nodes (see Node), all must call this a second
// time with the same unique id. That round carries what only such a world has: network addresses.
std::vector<std::string> allgather(const UniqueId& unique_id, int rank, int size,
                                   std::string_view peer_info, std::chrono::milliseconds timeout,
                                   const char* noun = "PE", std::string_view users_key = {});

// The first allgather() of a start-up that goes on afterwards, and must learn of a death meanwhile.
struct FirstAllgather {
  std::vector<std::string> peer_infos;
  StartupMonitor monitor;
};
FirstAllgather first_allgather(const UniqueId& unique_id, int rank, int size,
                               std::string_view peer_info, std::chrono::milliseconds timeout,
                               const char* noun = "PE", std::string_view users_key = {});

}  // namespace sundog::bootstrap
