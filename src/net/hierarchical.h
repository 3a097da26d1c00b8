// Collectives in two levels, for a team whose members do not all map each other.
//
// A call is cut into tiles. Each member copies its data for some tiles into memory that its node
// shares. One member for each tile then combines the node's, and runs an InterNodeCollective with
// its counterparts on the other nodes: together they are a rail. Last, each member copies out its
// results.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "net/domains.h"
#include "net/inter_node.h"
#include "sundog/coll/channel.h"

namespace sundog {

class HierarchicalCollective {
 public:
  // Memory that starts as zeros, with a slot for each of the team's members on this node.
  struct Slots {
    std::shared_ptr<char> first;
    std::size_t stride;
  };

  // What the references name outlives the collective.
  struct Inputs {
    const arch::Cpu& cpu;
    const coll::TeamView& team;
    const coll::TeamView& node;  // its members on this node
    const Domains& nodes;
    Network* network;  // may be null if there is only one node
    std::uint64_t id;  // the same on all members, and unique in the world
    bool is_world;
  };

  // Collective over the team's members on this node, as `reserve` is.
  HierarchicalCollective(const Inputs& inputs,
                         const std::function<Slots(std::size_t slot_bytes)>& reserve);

  // Returns how data last crossed between the nodes, if this member took it there. Several of
  // these may carry out one call side by side, each its `share` of every part.
  std::optional<coll::Plan> run(const coll::Call& call, StagingCopier& copier,
                                coll::Share share = {});
  // Only checks that every member makes this call.
  void compare(const coll::Call& call);

 private:
  class Run;

  char* slot(int neighbour) const { return shared_.first.get() + neighbour * shared_.stride; }

  const arch::Cpu& cpu_;
  const coll::TeamView& team_;

  // Members have positions: node by node, and by rank within a node.
  std::vector<int> ranks_;        // by position
  std::vector<int> node_starts_;  // the first position of each node, and then the size
  int node_ = 0;
  int most_on_a_node_ = 1;
  int rails_ = 1;

  std::size_t area_bytes_;
  Slots shared_;
  std::vector<coll::Member> neighbours_;
  coll::TeamView node_view_;
  std::optional<InterNodeCollective> rail_;
  std::uint32_t calls_ = 0;
};

}  // namespace sundog
