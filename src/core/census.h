#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "boot/rendezvous.h"
#include "core/roster.h"

namespace sundog {

// What the PEs of a world learn about each other when they meet.
struct Census {
  // Collective.
  static Census take(const boot::Ticket& ticket, int pe, int size, const std::string& courier,
                     std::chrono::milliseconds timeout);

  // As secret as the ticket, and unlike any other world's.
  std::uint64_t id = 0;
  Roster roster;
  std::vector<std::string> node_names;   // by the roster's domain
  std::vector<std::string> couriers;     // by the roster's slot
  std::vector<std::uint64_t> processes;  // by PE, as this_process() names them
  bool is_crowded = false;               // this machine has more PEs than they have cores

  boot::StartupMonitor monitor;  // for the rest of the start-up
};

}  // namespace sundog
