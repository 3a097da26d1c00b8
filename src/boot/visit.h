#pragma once

#include "boot/invitation.h"
#include "boot/protocol.h"
#include "boot/rendezvous.h"

namespace sundog::boot {

// A PE's side of a rendezvous: by the Unix socket on the maker's node, and by TCP from any other.
// Returns the cards, or throws the reason why there are none.
Attendance visit_meeting(const Invitation& invitation, Greeting greeting);

}  // namespace sundog::boot
