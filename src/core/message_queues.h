// Puts a set of sends and receives in the order in which coll::SendRecv takes them.
#pragma once

#include <span>
#include <vector>

#include "sundog/coll/send_recv.h"

namespace sundog {

class Team;

struct QueuedMessages {
  // First the near ones, as coll::MessageQueues. Then the far ones, in the order of their calls.
  std::vector<coll::Message> all;
  int near_count = 0;
  int queues = 0;

  std::span<const coll::Message> near() const { return std::span(all).first(near_count); }
  std::span<const coll::Message> far() const { return std::span(all).subspan(near_count); }
};

// A message is near if its peer is in `part`, some of the team. It then counts peers as that does.
QueuedMessages queue_messages(const Team& team, const Team& part,
                              std::span<const coll::Message> messages);

}  // namespace sundog
