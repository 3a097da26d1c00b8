#include "core/message_queues.h"

#include "core/team.h"

namespace sundog {

QueuedMessages queue_messages(const Team& team, const Team& part,
                              std::span<const coll::Message> messages) {
  QueuedMessages queued;
  queued.all.reserve(messages.size());
  std::vector<int> last_of_queue(std::size_t{2} * part.size(), -1);
  const auto last_before = [&](const coll::Message& message) -> int& {
    return last_of_queue[2 * message.peer + (message.is_send ? 1 : 0)];
  };
  const auto append = [&](coll::Message message) {
    const auto index = static_cast<int>(queued.all.size());
    const int last = std::exchange(last_before(message), index);
    if (last >= 0) queued.all[last].next = index;
    message.next = -1;
    queued.all.push_back(message);
  };

  std::vector<coll::Message> later;
  std::vector<coll::Message> far;
  for (coll::Message message : messages) {
    const int peer =
        &part == &team ? message.peer : coll::translate(team.view(), message.peer, part.view());
    if (peer < 0) {
      far.push_back(message);
      continue;
    }
    message.peer = static_cast<std::int16_t>(peer);
    last_before(message) < 0 ? append(message) : later.push_back(message);
  }
  queued.queues = static_cast<int>(queued.all.size());
  for (const coll::Message& message : later) append(message);
  queued.near_count = static_cast<int>(queued.all.size());
  queued.all.insert(queued.all.end(), far.begin(), far.end());
  return queued;
}

}  // namespace sundog
