// Collectives of a team with staging.
#pragma once

#include "sundog/coll/relay.h"
#include "sundog/coll/staged.h"

namespace sundog::coll {

SUNDOG_INLINE bool can_relay(const Call& call, Algorithm algorithm) {
  if (call.kind == Kind::kAllreduce || call.kind == Kind::kBroadcast ||
      call.kind == Kind::kReduce) {
    return algorithm == Algorithm::kRing || algorithm == Algorithm::kTree;
  }
  return algorithm == Algorithm::kRing &&
         (call.kind == Kind::kAllgather || call.kind == Kind::kReduceScatter);
}

// For a team that may have staging. Where all PEs map each other, ring and tree are never the
// fastest.
SUNDOG_INLINE Algorithm choose(const TeamView& team, const Staging& staging, const Call& call,
                               std::size_t packet_traffic) {
  if (staging.channels == 0 || call.kind >= Kind::kSetup) return choose(team, call, packet_traffic);
  if (call.count == 0) return Algorithm::kPackets;
  if (call.scaling.kind != arch::Scaling::kNone) return Algorithm::kStaged;
  if (team.forced == Algorithm::kPackets || team.forced == Algorithm::kStaged ||
      can_relay(call, team.forced)) {
    return team.forced;
  }
  return is_small(team, call, packet_traffic) ? Algorithm::kPackets : Algorithm::kStaged;
}

}  // namespace sundog::coll
