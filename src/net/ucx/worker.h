// A worker over RDMA: UCX's context, worker and endpoints. It has no TCP port, since UCX would
// carry out puts for anyone who connects to one.
#pragma once

#include "net/am/worker.h"
#include "net/network.h"

namespace sundog::ucx {

constexpr bool kIsBuilt = SUNDOG_HAS_UCX;

// The first call loads UCX, and throws if that is missing or too old.
std::unique_ptr<am::Worker> make_worker(const Network::Options& options,
                                        am::Worker::Listener& listener);

}  // namespace sundog::ucx
