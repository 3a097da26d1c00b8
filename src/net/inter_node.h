// Collectives between nodes, on host buffers of a few megabytes. One PE stands for each node, and
// has a weight: the number of PEs whose parts it sends and receives.
//
// Every call opens with the same exchange, by recursive doubling, in which the signatures are
// compared. So members that disagree find out, and none gets past it unless all agree. Small data
// piggybacks on that exchange. Large data then goes round a ring, or straight to its receivers.
#pragma once

#include <vector>

#include "net/network.h"
#include "sundog/coll/select.h"

namespace sundog {

class InterNodeCollective {
 public:
  InterNodeCollective(Network& network, std::vector<int> pes, std::vector<int> weights_before,
                      int index, std::uint64_t tag)
      : network_(network),
        pes_(std::move(pes)),
        weights_before_(std::move(weights_before)),
        index_(index),
        tag_(tag) {}

  // The root is an index. Where a call has a part for each PE, they lie node by node. An all-to-all
  // has, for each node, this one's weight times that one's.
  coll::Plan run(const coll::Call& call, arch::WordPair signature, std::uint32_t number,
                 coll::Algorithm forced);

 private:
  class Run;

  Network& network_;
  std::vector<int> pes_;
  std::vector<int> weights_before_;  // for each node, and then all
  int index_;
  std::uint64_t tag_;
  std::vector<char> scratch_;
};

}  // namespace sundog
