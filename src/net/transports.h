// Which worker carries a world's messages.
#pragma once

#include <filesystem>

#include "base/settings.h"
#include "net/network.h"

namespace sundog {

// The active ports that `wish` allows, as "mlx5_0:1". It is a Settings::rdma.
std::vector<std::string> rdma_ports_in(const std::filesystem::path& devices, std::string_view wish);

// Those that this PE would use between nodes. A world uses RDMA only if every PE has some.
std::vector<std::string> usable_rdma_ports(const Settings& settings);

// A Network::Factory. It throws if the library that it needs, UCX or OpenSSL, is missing.
std::unique_ptr<Network> open_network(const Network::Options& options, const arch::Cpu& cpu,
                                      Network::LocalMemory& local_memory);

// Whether this process has opened a network on UCX.
bool uses_ucx();

}  // namespace sundog
