// How the members of a leader's call meet; see coll/algorithms/leader.h. Each adds one to a counter
// as it arrives, and the one that completes the count leads.
//
// A member whose buffers the others cannot reach passes them through its stage, and arrives once
// for each tile. The other members arrive once in all, and are released after the last tile.
#pragma once

#include "cuda/sharing/grid.cuh"
#include "sundog/coll/channel.h"

namespace sundog::cuda {

SUNDOG_INLINE LeaderState& leader_state(char* scratch) {
  return *reinterpret_cast<LeaderState*>(scratch + coll::scratch::kLeader);
}

SUNDOG_INLINE coll::Signature leader_signature(const LeaderLaunch& launch) {
  coll::Signature signature =
      coll::Signature::of(launch.team, launch.call, coll::Algorithm::kLeader);
  if (!launch.compares_offsets) signature.placement = 0;
  return signature;
}

// The rank of the first member that has not arrived, or this one's.
SUNDOG_INLINE int first_missing(const coll::TeamView& team) {
  SUNDOG_NO_UNROLL
  for (int rank = 0; rank < team.size; rank++) {
    const std::uint32_t* presence = &leader_state(team.members[rank].scratch).presence;
    if (arch::load_relaxed(presence, arch::Scope::kSystem) != LeaderState::kArrived) return rank;
  }
  return team.rank;
}

// Keeps a member that comes later from leading, and so from touching this one's buffers.
SUNDOG_INLINE void withdraw(const LeaderLaunch& launch) {
  std::uint32_t* const arrivals = &launch.first_state->arrivals;
  std::uint32_t* const presence = &leader_state(launch.team.scratch).presence;
  constexpr auto kScope = arch::Scope::kSystem;
  await_peers_copy([&] {
    if (arch::load_acquire(presence, kScope) != LeaderState::kArrived) return true;
    const std::uint32_t seen = arch::load_acquire(arrivals, kScope);
    return seen != static_cast<unsigned>(launch.team.size) &&
           arch::fetch_update(arrivals, arch::Update::kCompareSwap, seen | LeaderState::kWithdrawn,
                              seen, kScope) == seen;
  });
  arch::store_relaxed<std::uint32_t>(presence, LeaderState::kAway, kScope);  // so the rest name it
}

// Ends a member's part in a tile. One thread waits, and the block must be the grid's last.
SUNDOG_INLINE void await_release(const arch::FullBlock& block, const LeaderLaunch& launch) {
  LeaderState& own = leader_state(launch.team.scratch);
  bool goes_on = true;
  if (block.rank() == 0) {
    goes_on = !block.has_failed();
    arch::Gpu::Backoff backoff;
    while (goes_on && arch::begin_acquire(&own.presence, block.scope) == LeaderState::kArrived) {
      if (!backoff.is_time_to_look()) continue;
      goes_on = report_wait(block, launch.team.members[first_missing(launch.team)].pe, own.since);
    }
    arch::end_acquire();
    if (!goes_on) withdraw(launch);
  }
  if (!block.all(goes_on)) arch::give_up(block.device_status);
}

// This block's share of the copies between a member's buffers and its stage: the tile at `in_at`
// goes in, and the one at `out_at` comes out. An offset past the parts' end stands for none.
static SUNDOG_APART void stage_tiles(const LeaderLaunch& launch, std::size_t in_at,
                                     std::size_t out_at) {
  const arch::FullBlock block{};
  constexpr unsigned kChunk = 2 * arch::kLeaderTile;
  const coll::Call& call = launch.call;
  const coll::TeamView& team = launch.team;
  const std::size_t part = call.part_bytes();
  const unsigned chunks =
      arch::divide_up<unsigned>(arch::lesser<std::size_t>(launch.tile, part), kChunk);
  const unsigned parts_in = in_at < part && call.sends(team) ? call.parts_sent(team) : 0;
  const unsigned parts_out =
      out_at < part && call.receives(team) ? (call.gathers() ? team.size : 1) : 0;
  char* const stage = launch.stages.first + std::size_t{launch.stages.stride} * team.rank;
  SUNDOG_NO_UNROLL
  for (unsigned job = blockIdx.x; job < (parts_in + parts_out) * chunks; job += gridDim.x) {
    const bool is_in = job / chunks < parts_in;
    const unsigned index = job / chunks - (is_in ? 0 : parts_in);
    const unsigned offset = job % chunks * kChunk;
    const std::size_t at = (is_in ? in_at : out_at) + offset;
    if (at >= part) continue;
    const auto bytes = static_cast<unsigned>(
        arch::lesser<std::size_t>(part - at, arch::lesser(kChunk, launch.tile - offset)));
    char* const staged =
        stage + (is_in ? 0 : launch.stages.half_bytes) + index * launch.tile + offset;
    char* const own = (is_in ? call.source : call.dest).address + index * part + at;
    const auto scale = [&] {
      block.sync();
      arch::scale<arch::FullBlock>(call.reduction.type, call.scaling, staged, bytes);
      block.sync();
    };
    if (!is_in && call.scales_result()) scale();
    arch::copy_each<arch::Passing::kNeither>(block, 1, bytes, [&](int /*only*/) {
      return arch::Piece{is_in ? staged : own, is_in ? own : staged, bytes};
    });
    if (is_in && call.scales_source() && !call.is_scaled_in_place()) scale();
  }
}

// One arrival, and the work if it is the last.
class LeaderRound {
 public:
  SUNDOG_INLINE LeaderRound(const arch::FullBlock& block, const LeaderLaunch& launch,
                            coll::Range range)
      : block_(block), launch_(launch), team_(launch.team), range_(range) {}

  // Returns whether this block is the last, which must then await_release() or hold().
  template <class AnyReduction>
  SUNDOG_INLINE bool run(const coll::Call& call, AnyReduction reduction) const {
    const bool has_met = launch_.mode == LeaderLaunch::kMetOnHost;
    if (!has_met && range_.at == 0 && blockIdx.x == gridDim.x - 1) post_header();
    const bool leads =
        has_met || decide_for_grid(block_, own().grid, [&] { return arrive(); }) == kLeads;
    const bool agree = leads && read_arrivals();
    if (agree && call.moves_data()) work(call, reduction);
    if (has_met || !is_last_block(block_, own().grid)) return false;
    if (agree) release();
    if (leads && !agree) report_mismatch();
    return true;
  }

  // Leaves the wait to the stream. A kernel that calls await_release() follows that wait.
  SUNDOG_INLINE void hold() const {
    const auto waits = [&] {
      return arch::load_relaxed(&own().presence, block_.scope) == LeaderState::kArrived;
    };
    if (block_.rank() != 0 || !waits() || block_.has_failed()) return;
    WaitWord& word =
        wait_word(launch_.wait_words, team_.members[team_.rank], launch_.wait_words.own);
    hold_stream(word, block_.call, team_.members[first_missing(team_)].pe);
    if (!waits()) release_stream(word);
  }

 private:
  enum Role : std::uint32_t { kFollows = 1, kLeads };

  // What the leader has read of the arrivals.
  struct Roll {
    coll::MemberBuffers members[kMaxSharingTeam];
    coll::Range ranges[kMaxSharingTeam];
    int staged;
  };
  static SUNDOG_INLINE Roll& roll() {
    __shared__ Roll roll;
    return roll;
  }

  SUNDOG_INLINE LeaderState& own() const { return leader_state(team_.scratch); }
  SUNDOG_INLINE bool is_member() const { return static_cast<int>(block_.rank()) < team_.size; }

  // No leader needs it. It tells a peer that has made a small call by mistake, and waits for one.
  SUNDOG_INLINE void post_header() const {
    if (block_.has_failed_for_all()) return;
    arch::FullBlock unchecked = block_;
    unchecked.has_given_up = nullptr;
    coll::Channel<arch::FullBlock> channel(unchecked, team_, 0, leader_signature(launch_));
    channel.begin_call();
    channel.begin_epoch();
    channel.post();
    channel.leave();
  }

  SUNDOG_INLINE Role arrive() const {
    const bool has_failed = block_.has_failed();
    Arrival& arrival = own().arrival;
    if (is_member()) arrival.buffers[block_.rank()] = launch_.buffers[block_.rank()];
    if (block_.rank() == block_.size() - 1) {
      arrival.signature = leader_signature(launch_).pack();
      arrival.range = range_;
      arrival.is_staged = launch_.mode != LeaderLaunch::kInPlace;
      arrival.wait_word = launch_.wait_words.own;
      own().since = arch::milliseconds();
    }
    block_.sync();
    if (block_.rank() != 0 || has_failed) return kFollows;
    arch::store_relaxed<std::uint32_t>(&own().presence, LeaderState::kArrived, block_.scope);
    arch::fence_release(block_.scope);
    const std::uint32_t earlier = fetch_add(&launch_.first_state->arrivals, 1U, block_.scope);
    if (earlier + 1 != static_cast<unsigned>(team_.size)) return kFollows;
    arch::fence_release(block_.scope);  // which also acquires
    return kLeads;
  }

  // Each thread reads one member's. Returns whether all have made the same call.
  SUNDOG_INLINE bool read_arrivals() const {
    bool agrees = true;
    bool is_staged = false;
    coll::Range range = range_;
    if (is_member()) {
      const coll::Member member = team_.members[block_.rank()];
      arch::WordPair buffers = launch_.buffers[block_.rank()];
      if (launch_.mode != LeaderLaunch::kMetOnHost) {
        const Arrival& theirs = leader_state(member.scratch).arrival;
        const arch::WordPair signature = leader_signature(launch_).pack();
        buffers = theirs.buffers[team_.rank];
        range = theirs.range;
        is_staged = theirs.is_staged != 0;
        agrees = (theirs.signature.first == signature.first) &
                 (theirs.signature.second == signature.second);
      }
      roll().members[block_.rank()] =
          is_staged ? stage_of(static_cast<int>(block_.rank()), range.at) : locate(member, buffers);
    }
    const int staged = __syncthreads_count(is_staged);
    if (is_member()) roll().ranges[block_.rank()] = range;
    if (block_.rank() == 0) roll().staged = staged;
    return block_.all(agrees);
  }

  // The staged members are all at one tile, and the others have all of each part.
  SUNDOG_INLINE coll::Range common_range() const {
    coll::Range common = range_;
    SUNDOG_NO_UNROLL
    for (int rank = 0; roll().staged != 0 && rank < team_.size; rank++) {
      const coll::Range theirs = roll().ranges[rank];
      if (theirs.at > common.at || theirs.end < common.end) common = theirs;
    }
    return common;
  }

  SUNDOG_INLINE coll::MemberBuffers stage_of(int rank, std::size_t at) const {
    char* const stage = launch_.stages.first + std::size_t{launch_.stages.stride} * rank - at;
    return {stage, stage + launch_.stages.half_bytes, launch_.tile};
  }

  SUNDOG_INLINE coll::MemberBuffers locate(const coll::Member& member,
                                           arch::WordPair buffers) const {
    const auto address = [&](const coll::Buffer& like, std::uint64_t posted) {
      const std::uintptr_t slot =
          arch::address_of(like.address) - like.offset + (member.slot - team_.slot) * like.stride;
      return arch::bits_as<char*>(like.stride != 0 ? slot + posted : posted);
    };
    return {address(launch_.call.source, buffers.first), address(launch_.call.dest, buffers.second),
            launch_.call.part_bytes()};
  }

  // A grid is a whole multiple of the tasks, or else one block.
  template <class AnyReduction>
  SUNDOG_INLINE void work(const coll::Call& call, AnyReduction reduction) const {
    const unsigned tasks = coll::count_tasks(call.kind, team_.size);
    const unsigned shares = arch::divide_up(gridDim.x, tasks);
    SUNDOG_NO_UNROLL
    for (unsigned task = blockIdx.x / shares; task < tasks; task += gridDim.x) {
      coll::lead_task(block_, call, reduction, roll().members, team_.size, common_range(),
                      static_cast<int>(task), blockIdx.x % shares, shares);
      block_.sync();
    }
  }

  // The count is ready for the next arrivals before any member can make one.
  SUNDOG_INLINE void release() const {
    const bool is_whole = common_range().end == launch_.call.part_bytes();
    const coll::Member member = team_.members[is_member() ? block_.rank() : 0];
    LeaderState& theirs = leader_state(member.scratch);
    const bool is_due = is_member() && (is_whole || theirs.arrival.is_staged != 0);
    const int word = theirs.arrival.wait_word;
    if (block_.rank() == 0) {
      const std::uint32_t staying = is_whole ? 0 : team_.size - roll().staged;
      arch::store_relaxed(&launch_.first_state->arrivals, staying, block_.scope);
    }
    block_.sync();
    if (is_due) {
      arch::store_release<std::uint32_t>(&theirs.presence, LeaderState::kReleased, block_.scope);
      if (word != WaitWords::kNone && member.scratch != team_.scratch) {
        release_stream(wait_word(launch_.wait_words, member, word));
      }
    }
    block_.sync();
  }

  // Nobody has touched any buffer. The headers say who differs, and how.
  SUNDOG_INLINE void report_mismatch() const {
    if (block_.rank() == 0) {
      arch::store_relaxed(&launch_.first_state->arrivals, LeaderState::kWithdrawn, block_.scope);
    }
    coll::Channel<arch::FullBlock>(block_, team_, 0, leader_signature(launch_)).await();
    block_.sync_or_end();
  }

  const arch::FullBlock& block_;
  const LeaderLaunch& launch_;
  const coll::TeamView& team_;
  coll::Range range_;
};

template <class AnyReduction>
SUNDOG_INLINE void run_leader(const arch::FullBlock& block, const LeaderLaunch& launch,
                              const coll::Call& call, AnyReduction reduction) {
  const bool stages = launch.mode == LeaderLaunch::kStagedWhole;
  const std::size_t part = call.part_bytes();
  SUNDOG_NO_UNROLL
  for (coll::Range range = launch.range;;) {
    if (stages) stage_tiles(launch, range.at, part);
    const LeaderRound round(block, launch, range);
    if (!round.run(call, reduction)) return;
    if (launch.wait_words.own != WaitWords::kNone) return round.hold();
    await_release(block, launch);
    if (!stages) return;
    stage_tiles(launch, part, range.at);
    if (range.end == part) return;
    range = {range.end, arch::lesser<std::size_t>(range.end + launch.tile, part)};
  }
}

}  // namespace sundog::cuda
