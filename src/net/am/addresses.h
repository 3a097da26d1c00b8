// What a peer's request means in this PE's memory. These throw if it is not all there.
#pragma once

#include "net/am/link.h"
#include "net/network.h"

namespace sundog::am {

// The blocks of a put or a get.
Blocks locate(Network::LocalMemory& local_memory, const Header& header, rma::Access access);

// Performs the header's atomic, and returns the old value.
std::uint64_t perform(Network::LocalMemory& local_memory, const Header& header);

}  // namespace sundog::am
