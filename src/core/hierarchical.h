#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/memory.h"
#include "net/inter_node.h"
#include "net/staging_copier.h"
#include "sundog/coll/call.h"

namespace sundog {

// Collectives in two levels, for a team whose members do not all map each other.
//
// A call is cut into tiles. Each member lays its data for some tiles in memory that its node
// shares. One member for each tile then combines the node's, and takes it across the network to its
// counterparts on the other nodes: that is a rail. Last, each member picks up its results.
class HierarchicalCollective {
 public:
  // Collective over the team's members on this node, which all pass the same unique `id`.
  HierarchicalCollective(Team& team, std::uint64_t id);

  // Returns how the nodes' data crossed, or kTwoLevels if there is only one node.
  coll::Algorithm run(const coll::Call& call, StagingCopier& copier);
  // Only checks that every member makes this call.
  void compare(const coll::Call& call);

 private:
  class Run;

  Team& team_;

  // Members have positions: node by node, and by rank within a node.
  std::vector<int> ranks_;        // by position
  std::vector<int> node_starts_;  // the first position of each node, and then the size
  int node_ = 0;
  int most_on_a_node_ = 1;
  int rails_ = 1;

  std::size_t area_bytes_;
  std::unique_ptr<Segment> stage_;
  std::vector<coll::Member> neighbours_;
  coll::TeamView node_view_;
  std::optional<InterNodeCollective> rail_;
  std::uint32_t calls_ = 0;
};

}  // namespace sundog
