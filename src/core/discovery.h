// The first allgather of a world, in which its PEs learn where the others are.
#pragma once

#include "bootstrap/rendezvous.h"
#include "net/peer_table.h"

namespace sundog {

struct Discovery {
  std::vector<std::string> fd_channels;  // the addresses of this node's PEs, by slot
  int cores_for_each = 0;                // this machine's cores over its PEs, rounded down
  bootstrap::StartupMonitor startup;     // sees a death until the watchdogs run
};

// Collective. Completes `peers`, whose `pe`, `size` and `noun` are set.
Discovery discover_peers(PeerTable& peers, const bootstrap::UniqueId& unique_id,
                         const std::string& fd_channel, const Settings& settings);

}  // namespace sundog
