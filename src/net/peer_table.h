// Who the PEs of a world are, and where. It is plain data, and is fixed once the world has started.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "net/domains.h"

namespace sundog {

struct PeerTable {
  int pe = 0;
  int size = 1;
  const char* noun = "PE";  // what messages call one
  // The same on all the PEs, and unlike any other world's.
  std::uint64_t id = 0;
  Domains domains = {};                       // the nodes
  std::vector<std::string> node_names = {};   // by domain
  std::vector<std::uint64_t> processes = {};  // by PE, as this_process() names them

  std::vector<std::string> rdma_ports = {};  // this PE's, or none unless every PE has some

  // "PE 2"
  std::string name_of(int peer) const { return fmt::format("{} {}", noun, peer); }
  const std::string& node_of(int peer) const { return node_names[domains.domain_of(peer)]; }

  std::optional<int> only_pe_of(std::uint64_t process) const {
    if (std::ranges::count(processes, process) != 1) return std::nullopt;
    return static_cast<int>(std::ranges::find(processes, process) - processes.begin());
  }
};

}  // namespace sundog
