// From a plan to its algorithm. A CPU thread and the library's kernels run the same templates, and
// differ only in their Group.
#pragma once

#include <type_traits>

#include "sundog/coll/algorithms/packets.h"
#include "sundog/coll/algorithms/ring.h"
#include "sundog/coll/algorithms/staged.h"
#include "sundog/coll/algorithms/tree.h"

namespace sundog::coll {

// The algorithms that spread over many channels. Packets have a kernel of their own.
template <class Group, class AnyReduction>
SUNDOG_INLINE void run_bulk(const Group& group, const TeamView& team, const Staging& staging,
                            const Call& call, AnyReduction reduction, Plan plan,
                            const Share& share) {
  const Algorithm algorithm = plan.algorithm;
  if (algorithm == Algorithm::kDirect) return run_direct(group, team, call, reduction, share);
  if (algorithm == Algorithm::kOneShot || algorithm == Algorithm::kTwoShot) {
    return run_staged(group, team, staging, call, reduction, plan, share);
  }
  // Those that use FIFOs are left out of the kernels for one type and operation, which stay small.
  if constexpr (std::is_same<AnyReduction, arch::Reduction>::value) {
    // This also shows that the last call has emptied the channel's FIFOs.
    shake_hands(group, team, call, algorithm, share.channel);
    if (algorithm == Algorithm::kRing) run_ring(group, team, staging, call, share);
    if (algorithm == Algorithm::kTree) run_tree(group, team, staging, call, share);
  }
}

}  // namespace sundog::coll
