#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "bootstrap/listener.h"

namespace sundog::bootstrap {

struct ServerOptions {
  std::optional<std::chrono::milliseconds> stall_time;  // after which it says who waits for whom
  const char* noun;                                     // for a PE, in that report
};

// Gives the reason, or nothing as long as the meeting may go on.
using StopReason = std::function<std::string()>;

// The server's side of a rendezvous. Returns, with every socket closed, once each PE has finished
// its start-up or has been told why it cannot.
void run_server(Listener listener, const ServerOptions& options,
                const StopReason& stop_reason) noexcept;

}  // namespace sundog::bootstrap
