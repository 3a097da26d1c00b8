#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bootstrap/rendezvous.h"
#include "net/domains.h"

namespace sundog {

// What the PEs of a world learn about each other when they meet.
struct PeerTable {
  // Collective.
  static PeerTable gather(const bootstrap::UniqueId& unique_id, int pe, int size,
                          const std::string& fd_channel, std::chrono::milliseconds timeout);

  // As secret as the ticket, and unlike any other world's.
  std::uint64_t id = 0;
  Domains domains;
  std::vector<std::string> node_names;   // by the domains's domain
  std::vector<std::string> fd_channels;  // by the domains's slot
  std::vector<std::uint64_t> processes;  // by PE, as this_process() names them
  bool is_crowded = false;               // this machine has more PEs than they have cores

  bootstrap::StartupMonitor monitor;  // for the rest of the start-up
};

}  // namespace sundog
