// The Network over UCX. header.h describes the protocol.
#pragma once

#include "net/network.h"

namespace sundog::ucx {

// A Network::Factory. The first call loads UCX, and throws if that is missing or too old.
std::unique_ptr<Network> open(const Network::Options& options, const arch::Cpu& cpu,
                              Network::LocalMemory& local_memory);

// Whether this process has opened a network.
bool is_in_use();

}  // namespace sundog::ucx
