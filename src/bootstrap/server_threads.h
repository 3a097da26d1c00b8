// The rendezvous that this process serves. Many programs make ids that they never use, so a
// rendezvous gets a thread only when somebody calls, and until then one thread listens for all.
#pragma once

#include <string>

#include "bootstrap/server.h"

namespace sundog::bootstrap {

void serve(Listener listener, ServerOptions options);

bool is_served_here(const Address& address);

// Refuses the PEs that wait there, with `reason`, and returns once its sockets are closed. Does
// nothing unless it is served here.
void stop_serving(const Address& address, const std::string& reason);

}  // namespace sundog::bootstrap
