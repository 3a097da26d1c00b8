// Sends and receives with the members of a team that this PE cannot map.
#pragma once

#include <span>
#include <vector>

#include "core/porter.h"
#include "sundog/coll/messages.h"

namespace sundog {

class Team;

// Messages sorted by whether their peers are in `part`, some of the team. Those that are count
// peers as that part does.
struct SortedMessages {
  std::vector<coll::Message> near;
  std::vector<coll::Message> far;
};
// `follows` counts from `first_index`, and a message before that one is complete.
SortedMessages sort_messages(const Team& team, const Team& part,
                             std::span<const coll::Message> messages, int first_index = 0);

// Moves whichever can move, so neither their order nor the peers' can deadlock it. All members use
// the same `tag`.
void exchange_far(const Team& team, std::uint64_t tag, std::span<const coll::Message> messages,
                  Porter& porter);

}  // namespace sundog
