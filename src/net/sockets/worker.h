// A worker over sockets: TCP between nodes, and Unix sockets within one.
//
// Two PEs have one connection, opened when either first needs it. The caller gets past the other's
// bootstrap::Listener, which by TCP takes a TLS handshake with the world's key, and greets it with
// its own number. It sends no more until an empty frame says that the call is accepted. If both
// call at once, the lower PE's call is the one.
#pragma once

#include "net/am/worker.h"
#include "net/network.h"

namespace sundog::sockets {

std::unique_ptr<am::Worker> make_worker(const Network::Options& options,
                                        am::Worker::Listener& listener);

}  // namespace sundog::sockets
