// The one place that chooses a collective's algorithm. A choice depends only on what the members
// must agree on anyway, so all make the same one without talking. Two plans depend on the
// peers' buffers too, and hold only if a vote confirms them: see kWindows and `has_met_on_host`.
#pragma once

#include "sundog/coll/call.h"
#include "sundog/coll/staging.h"

namespace sundog::coll {

enum class Reason : std::uint8_t {
  kForced,
  kSmall,
  kLarge,
  kBuffers,  // peers cannot use them directly: they are private, or overlap
  kScales,
  kWindows,  // it goes directly after all, if every member says this
  kSharedGpu,
  kTakingTurns,
  kSeveralNodes,
  kNoPeerToPeer,
};

struct Plan {
  Algorithm algorithm = Algorithm::kAuto;
  Reason reason = Reason::kSmall;
};

SUNDOG_INLINE bool is_small(const Call& call, const TeamView& team, std::size_t packet_traffic) {
  return call.part_bytes() * (call.kind == Kind::kBroadcast ? 1 : team.size) <= packet_traffic;
}

// Where a source overlaps its destination, a peer would overwrite parts that have yet to be read.
SUNDOG_INLINE bool allows_direct_access(const Call& call, const TeamView& team) {
  if (call.dest.stride == 0) return false;
  const std::size_t gap =
      arch::address_of(call.dest.address) - arch::address_of(call.source.address);
  if (call.scatters() && gap < call.source_bytes(team)) return false;
  return !call.gathers() || 0 - gap >= call.dest_bytes(team) || call.is_nested(team);
}

// For a user's kernel, which has only packets and direct access. `packet_traffic` is the most that
// the calling group should read from mailboxes.
SUNDOG_INLINE Plan select(const Call& call, const TeamView& team, std::size_t packet_traffic) {
  if (!call.moves_data()) return {Algorithm::kDirect, Reason::kSmall};
  if (!allows_direct_access(call, team)) return {Algorithm::kPackets, Reason::kBuffers};
  if (team.forced == Algorithm::kPackets) return {Algorithm::kPackets, Reason::kForced};
  if (team.forced == Algorithm::kDirect || team.forced == Algorithm::kLeader) {
    return {Algorithm::kDirect, Reason::kForced};
  }
  return is_small(call, team, packet_traffic) ? Plan{Algorithm::kPackets, Reason::kSmall}
                                              : Plan{Algorithm::kDirect, Reason::kLarge};
}

// A shortcut with no jumps. If it holds of an allreduce, the function above would choose packets.
SUNDOG_INLINE bool surely_selects_packets(const Call& call, const TeamView& team,
                                          std::size_t packet_traffic) {
  return (call.part_bytes() - 1 < packet_traffic) & is_small(call, team, packet_traffic) &
         (team.mailbox == nullptr) & (team.forced == Algorithm::kAuto);
}

#ifndef __CUDACC__

// What the library knows of a call that it runs on a CPU thread, or queues on a stream.
struct Caller {
  std::size_t packet_traffic;
  std::size_t one_shot_traffic;  // the most that a team should read in all in a one-shot allreduce
  const Staging& staging;        // without channels, unless the team is a communicator's
  bool spans_nodes;
  bool shares_gpu = false;   // with other PEs, so that no wide kernel may wait
  bool takes_turns = false;  // there, so that no kernel should
  // The members' hosts have shaken hands, so all buffers are ready. With kLeader for an answer they
  // must still see that their shared_offsets() are the same, or else ask again without this.
  bool has_met_on_host = false;
};

// Where all members map each other, ring and tree are never the fastest: only a setting picks them.
inline Plan select_with_staging(const Call& call, const TeamView& team, const Caller& caller) {
  // A pair gains nothing by a second shot.
  const bool is_two_shot = call.kind == Kind::kAllreduce && team.size > 2 &&
                           call.part_bytes() > caller.one_shot_traffic / team.size / team.size;
  const Algorithm staged = is_two_shot ? Algorithm::kTwoShot : Algorithm::kOneShot;
  const AlgorithmInfo& forced = info_of(team.forced);

  if (call.count == 0) return {Algorithm::kPackets, Reason::kSmall};
  if (team.forced == Algorithm::kOneShot) return {staged, Reason::kForced};
  if (call.scales()) return {staged, Reason::kScales};
  if (forced.serves(call.kind) && forced.path != Path::kBuffers) {
    return {team.forced, Reason::kForced};
  }
  if (is_small(call, team, caller.packet_traffic)) return {Algorithm::kPackets, Reason::kSmall};
  const bool is_in_windows = !call.is_rooted() && allows_direct_access(call, team);
  return {staged, is_in_windows ? Reason::kWindows : Reason::kLarge};
}

inline Plan select(const Call& call, const TeamView& team, const Caller& caller) {
  if (team.scratch == nullptr) {
    return {Algorithm::kTwoLevels,
            caller.spans_nodes ? Reason::kSeveralNodes : Reason::kNoPeerToPeer};
  }
  const bool has_staging = caller.staging.channels != 0;
  const Plan plan = has_staging && call.moves_data() && call.control == Control::kNone
                        ? select_with_staging(call, team, caller)
                        : select(call, team, caller.packet_traffic);
  if (!caller.shares_gpu || plan.reason == Reason::kBuffers) return plan;

  // On a shared GPU the other algorithms get one block, so they serve only small calls.
  if (team.forced == Algorithm::kLeader && call.moves_data()) {
    return {Algorithm::kLeader, Reason::kForced};
  }
  if (call.longest_buffer(team) > arch::kOneBlockBytes)
    return {Algorithm::kLeader, Reason::kSharedGpu};
  if (plan.reason == Reason::kForced) return plan;
  if (caller.has_met_on_host) return {Algorithm::kLeader, Reason::kSharedGpu};
  return caller.takes_turns ? Plan{Algorithm::kLeader, Reason::kTakingTurns} : plan;
}

// The most that recursive doubling carries in one round. Each node sends it several times.
constexpr std::size_t kPiggybackBytes = 16 << 10;

// For the step of kTwoLevels between nodes, on `bytes` of different data. There kTree is recursive
// doubling, and kDirect a send to each receiver. Those two add in one order, and a ring in another.
inline Plan select_between_nodes(Kind kind, std::size_t bytes, Algorithm forced) {
  const bool doubles =
      forced == Algorithm::kTree || (bytes <= kPiggybackBytes && forced != Algorithm::kRing);
  Algorithm algorithm = Algorithm::kDirect;
  if (bytes == 0 || (doubles && kind != Kind::kAlltoall)) {
    algorithm = Algorithm::kTree;
  } else if (info_of(Algorithm::kRing).serves(kind) &&
             (!Call{kind}.reduces() || forced == Algorithm::kRing)) {
    algorithm = Algorithm::kRing;
  }
  return {algorithm, algorithm == forced ? Reason::kForced : Reason::kSeveralNodes};
}

#endif

}  // namespace sundog::coll
