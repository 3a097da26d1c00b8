#include "core/census.h"

#include <sched.h>

#include <cstring>

#include "boot/node.h"
#include "core/waits.h"

namespace sundog {
namespace {

// What a PE tells the others. Its courier's address follows.
struct Card {
  cpu_set_t cpus;  // those that it may run on
  boot::Node node;
  std::uint64_t process;
  std::uint64_t serves_rendezvous;  // 0 or 1, and wide so that the card has no padding
};

}  // namespace

Census Census::take(const boot::Ticket& ticket, int pe, int size, const std::string& courier,
                    std::chrono::milliseconds timeout) {
  Card mine{.cpus = {},
            .node = boot::this_node(),
            .process = this_process(),
            .serves_rendezvous = boot::serves(ticket)};
  sched_getaffinity(0, sizeof mine.cpus, &mine.cpus);
  std::vector<std::string> cards{std::string(reinterpret_cast<const char*>(&mine), sizeof mine) +
                                 courier};
  Census census;
  if (size > 1) {
    boot::Attendance attendance = boot::attend(ticket, pe, size, cards[0], timeout);
    cards = std::move(attendance.cards);
    census.monitor = std::move(attendance.monitor);
  }

  census.id = std::hash<std::string>()(cards[0]);
  std::vector<boot::Node> nodes;
  cpu_set_t cpus{};
  int on_this_machine = 0;  // pretend nodes and containers share its cores
  for (const std::string& theirs : cards) {
    Card card;
    std::memcpy(&card, theirs.data(), sizeof card);
    if (card.serves_rendezvous != 0) census.monitor.set_server_rank(static_cast<int>(nodes.size()));
    nodes.push_back(card.node);
    census.processes.push_back(card.process);
    if (card.node == mine.node) census.couriers.push_back(theirs.substr(sizeof card));
    if (card.node.identity.boot != mine.node.identity.boot) continue;
    CPU_OR(&cpus, &cpus, &card.cpus);
    on_this_machine++;
  }
  census.is_crowded = on_this_machine > CPU_COUNT(&cpus);
  census.roster = Roster(nodes, pe);
  for (int node = 0; node < census.roster.domains(); node++) {
    census.node_names.push_back(nodes[census.roster.members_of(node)[0]].name());
  }
  return census;
}

}  // namespace sundog
