#pragma once

#include <string>
#include <vector>

#include "boot/invitation.h"
#include "boot/protocol.h"

namespace sundog::boot {

// A PE's side of a rendezvous: by the Unix socket on the maker's node, and by TCP from any other.
// Returns the cards, or throws the reason why there are none.
std::vector<std::string> visit_meeting(const Invitation& invitation, Greeting greeting);

}  // namespace sundog::boot
