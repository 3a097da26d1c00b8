#pragma once

#include <vector>

#include "topo/link.h"

namespace sundog::topo {

constexpr int kLargestExactRing = 16;

// An order for all the devices, from device 0, that closes into a ring with the fewest links of the
// worst kind, then of the next worst, and so on. Among equals it is the first in dictionary order,
// so 0, 1, 2... wherever that is as good as any. Beyond kLargestExactRing it is a good ring, no
// worse than that one, and perhaps not the best.
std::vector<int> best_ring(const LinkMatrix& links);

}  // namespace sundog::topo
