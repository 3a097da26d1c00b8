// Sends and receives with the members of a team that this PE cannot map.
#pragma once

#include <span>

#include "net/network.h"
#include "sundog/coll/send_recv.h"

namespace sundog {

// Moves whichever can move, so neither their order nor the peers' can deadlock it. All members use
// the same `tag`.
void exchange_remote(Network& network, const coll::TeamView& team, std::uint64_t tag,
                     std::span<const coll::Message> messages, StagingCopier& copier);

}  // namespace sundog
