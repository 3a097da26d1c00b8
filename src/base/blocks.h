#pragma once

#include <algorithm>

namespace sundog {

// PEs spread over nodes in order, as evenly as possible. The first nodes take one more.
struct Blocks {
  int pes;
  int nodes;  // from 1 to `pes`

  int larger_ones() const { return pes % nodes; }
  int size_of(int node) const { return pes / nodes + (node < larger_ones() ? 1 : 0); }
  int first_of(int node) const { return node * (pes / nodes) + std::min(node, larger_ones()); }

  int node_of(int pe) const {
    const int small = pes / nodes;
    return pe < first_of(larger_ones()) ? pe / (small + 1) : (pe - larger_ones()) / small;
  }
};

}  // namespace sundog
