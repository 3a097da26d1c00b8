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
};

}  // namespace

Census Census::take(const boot::Ticket& ticket, int pe, int size, const std::string& courier,
                    std::chrono::milliseconds timeout) {
  Card mine{.cpus = {}, .node = boot::this_node(), .process = this_process()};
  sched_getaffinity(0, sizeof mine.cpus, &mine.cpus);
  std::vector<std::string> cards{std::string(reinterpret_cast<const char*>(&mine), sizeof mine) +
                                 courier};
  if (size > 1) cards = boot::meet(ticket, pe, size, cards[0], timeout);

  Census census;
  census.id = std::hash<std::string>()(cards[0]);
  std::vector<boot::Node> nodes;
  cpu_set_t cpus{};
  int on_this_machine = 0;  // pretend nodes and containers share its cores
  for (const std::string& theirs : cards) {
    Card card;
    std::memcpy(&card, theirs.data(), sizeof card);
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
