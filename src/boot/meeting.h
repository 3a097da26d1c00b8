#pragma once

#include "boot/listener.h"

namespace sundog::boot {

// The server's side of a rendezvous. Returns, with every socket closed, once each PE has been told
// the cards or why there are none.
void hold_meeting(Listener listener) noexcept;

}  // namespace sundog::boot
