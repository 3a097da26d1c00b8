#pragma once

#include <chrono>
#include <optional>

#include "boot/listener.h"

namespace sundog::boot {

// The server's side of a rendezvous. Returns, with every socket closed, once each PE has been told
// the cards or why there are none. After `stall_time` it says who waits for whom, calling each a
// `noun`.
void hold_meeting(Listener listener, std::optional<std::chrono::milliseconds> stall_time,
                  const char* noun) noexcept;

}  // namespace sundog::boot
