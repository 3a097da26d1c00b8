// Opens and closes a one-shot or two-shot call. On a communicator with windows, its buffers may be
// symmetric after all. Each member knows only of its own, so they first vote; if all agree, the
// call is a direct one, and the vote is its entry handshake.
#pragma once

#include "sundog/coll/algorithms/direct.h"
#include "sundog/coll/algorithms/one_shot.h"
#include "sundog/coll/algorithms/two_shot.h"
#include "sundog/coll/select.h"

namespace sundog::coll {

template <class Group>
SUNDOG_INLINE bool vote_for_direct(const Group& group, const TeamView& team, const Call& call,
                                   bool is_in_windows, StageSteps<Group>& steps) {
  arch::WordPair own = shared_offsets(team, call, Algorithm::kDirect);
  if (!is_in_windows) own.first = ~std::uint64_t{0};
  steps.channel().begin_epoch();
  if (group.rank() == 0) *reinterpret_cast<arch::WordPair*>(steps.stages().outbox()) = own;
  steps.handshake();
  bool agree = is_in_windows;
  for (int peer = group.rank(); peer < team.size; peer += group.size()) {
    const auto theirs = *reinterpret_cast<const arch::WordPair*>(steps.stages().inbox(peer));
    agree &= theirs.first == own.first && theirs.second == own.second;
  }
  return group.all(agree);
}

template <class Group, class AnyReduction>
SUNDOG_INLINE void run_staged(const Group& group, const TeamView& team, const Staging& staging,
                              const Call& call, AnyReduction reduction, Plan plan,
                              const Share& share) {
  Signature signature = Signature::of(team, call, plan.algorithm);
  signature.placement = staging.has_windows;
  StageSteps<Group> steps(group, team, staging, call, signature, share.channel);
  steps.channel().begin_call();
  if (staging.has_windows &&
      vote_for_direct(group, team, call, plan.reason == Reason::kWindows, steps)) {
    direct_step(group, team, call, reduction, share.channel, share.channels);
    steps.channel().begin_epoch();
    steps.handshake();
  } else if (call.kind == Kind::kAllreduce && plan.algorithm == Algorithm::kTwoShot) {
    run_two_shot(group, team, call, reduction, steps, share.channels);
  } else {
    run_one_shot(group, team, call, reduction, steps, share.channels);
  }
  steps.channel().leave();
}

}  // namespace sundog::coll
