// A Network of active messages. header.h describes the protocol.
#pragma once

#include "net/am/worker.h"
#include "net/network.h"

namespace sundog::am {

std::unique_ptr<Network> open(const Network::Options& options, const arch::Cpu& cpu,
                              Network::LocalMemory& local_memory,
                              const Worker::Factory& make_worker);

}  // namespace sundog::am
