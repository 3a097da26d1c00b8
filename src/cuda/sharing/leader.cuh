// How the members of a leader's call meet; see coll/algorithms/leader.h. The call is cut into
// shares, and every member's grid has a block for each. A block adds one to its share's counter,
// and leads that share if it completes the count. Otherwise it ends at once. The grid has one more
// block, which waits until all shares are done. Nothing depends on the order of the arrivals.
//
// A member whose buffers the others cannot reach passes them through its stage, and arrives once
// for each tile. The other members arrive once in all, and are released after the last tile.
#pragma once

#include "cuda/sharing/waiting.cuh"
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

// The PE of the first member that is not waiting, or this one's.
SUNDOG_INLINE int first_missing(const coll::TeamView& team) {
  SUNDOG_NO_UNROLL
  for (int rank = 0; rank < team.size; rank++) {
    const std::uint32_t* pending = &leader_state(team.members[rank].scratch).pending;
    if (static_cast<int>(arch::load_relaxed(pending, arch::Scope::kSystem)) <= 0) {
      return team.members[rank].pe;
    }
  }
  return team.members[team.rank].pe;
}

// Keeps members that come later from leading, and so from touching this one's buffers.
SUNDOG_INLINE void withdraw(const arch::FullBlock& block, const LeaderLaunch& launch) {
  constexpr auto kScope = arch::Scope::kSystem;
  std::uint32_t* const arrivals = launch.first_state->arrivals;
  unsigned share = block.rank();
  await_peers_copy([&] {
    for (; share < launch.shares.count; share += block.size()) {
      const std::uint32_t count = arch::fetch_update(&arrivals[share], arch::Update::kOr,
                                                     LeaderState::kWithdrawn, {}, kScope);
      if ((count & ~LeaderState::kWithdrawn) >= static_cast<unsigned>(launch.team.size)) break;
    }
    return share >= launch.shares.count;
  });
  arch::fence_acquire(kScope);
  arch::store_relaxed(&leader_state(launch.team.scratch).pending, 0U, kScope);  // so peers name it
  block.sync();
}

// No leader needs it. It tells a peer that has made a small call by mistake, and waits for one.
SUNDOG_INLINE void post_header(const arch::FullBlock& block, const LeaderLaunch& launch) {
  if (block.has_failed_for_all()) return;
  arch::FullBlock unchecked = block;
  unchecked.has_given_up = nullptr;
  coll::Channel<arch::FullBlock> channel(unchecked, launch.team, 0, leader_signature(launch));
  channel.begin_call();
  channel.begin_epoch();
  channel.post();
  channel.leave();
}

// Ends a member's part in a tile. One thread waits.
SUNDOG_INLINE void await_release(const arch::FullBlock& block, const LeaderLaunch& launch) {
  LeaderState& own = leader_state(launch.team.scratch);
  bool goes_on = true;
  bool agree = true;
  if (block.rank() == 0) {
    goes_on = !block.has_failed();
    arch::Gpu::Backoff backoff;
    while (goes_on && agree && arch::begin_acquire(&own.pending, block.scope) != 0) {
      if (!backoff.is_time_to_look()) continue;
      agree = arch::load_relaxed(&own.has_mismatch, block.scope) == 0;
      goes_on = report_wait(block, first_missing(launch.team), own.since);
    }
    arch::end_acquire();
  }
  if (block.all(goes_on && agree)) return;
  withdraw(block, launch);
  if (block.all(agree)) arch::give_up(block.device_status);
  // Nobody has touched any buffer. The headers say who differs, and how.
  coll::Channel<arch::FullBlock>(block, launch.team, 0, leader_signature(launch)).await();
  block.sync_or_end();
}

// Leaves the wait to the stream, unless all have arrived for the last share. A kernel that calls
// await_release() follows that wait.
SUNDOG_INLINE void hold_for_release(const arch::FullBlock& block, const LeaderLaunch& launch) {
  const coll::TeamView& team = launch.team;
  const auto waits = [&, &own = leader_state(team.scratch)] {
    const std::uint32_t* const arrivals = &launch.first_state->arrivals[launch.shares.count - 1];
    return (arch::load_relaxed(&own.pending, block.scope) != 0) &
           (arch::load_relaxed(&own.has_mismatch, block.scope) == 0) &
           (arch::load_relaxed(arrivals, block.scope) != static_cast<unsigned>(team.size));
  };
  if (block.rank() != 0 || !waits() || block.has_failed()) return;
  WaitWord& word = wait_word(launch.wait_words, team.members[team.rank], launch.wait_words.own);
  hold_stream(word, block.call, first_missing(team));
  if (!waits()) release_stream(word);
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

// A block's arrival for one share, and the work if it is the last.
class LeaderShare {
 public:
  SUNDOG_INLINE LeaderShare(const arch::FullBlock& block, const LeaderLaunch& launch,
                            coll::Range range, unsigned share)
      : block_(block), launch_(launch), team_(launch.team), range_(range), share_(share) {}

  template <class AnyReduction>
  SUNDOG_INLINE void run(const coll::Call& call, AnyReduction reduction) const {
    const bool has_met = launch_.mode == LeaderLaunch::kMetOnHost;
    const coll::Member member = team_.members[is_member() ? block_.rank() : 0];
    if (!has_met && !arrive()) return;
    if (!read_arrivals(member)) return note_mismatch();

    // Members that are not staged count as arrived for the next tile too.
    const coll::Range range = common_range();
    const bool is_whole = range.end == call.part_bytes();
    if (!is_whole && block_.rank() == 0) count_arrivals(team_.size - roll().staged);

    if (share_ == launch_.shares.count - 1) release_streams(is_whole);

    const unsigned tasks = coll::count_tasks(call.kind, team_.size);
    if (call.moves_data()) {
      const unsigned each = launch_.shares.count / tasks;
      coll::lead_task(block_, call, reduction, roll().buffers, team_.size, range,
                      static_cast<int>(share_ / each), share_ % each, each);
    }
    if (!has_met) release(is_whole);
  }

 private:
  // What the leader has read of the arrivals.
  struct Roll {
    struct Entry {
      coll::Member member;
      arch::WordPair range;
      int wait_word;
      bool is_staged;
    };
    coll::MemberBuffers buffers[kMaxSharingTeam];
    Entry entries[kMaxSharingTeam];
    int staged;
  };
  static SUNDOG_INLINE Roll& roll() {
    __shared__ Roll roll;
    return roll;
  }

  SUNDOG_INLINE bool is_member() const { return static_cast<int>(block_.rank()) < team_.size; }

  // Returns what the count was.
  SUNDOG_INLINE std::uint32_t count_arrivals(int more) const {
    return fetch_add<std::uint32_t>(&launch_.first_state->arrivals[share_], more, block_.scope);
  }

  // Only for one of the member's own shares. The difference wraps around for those before them.
  SUNDOG_INLINE void let_others_arrive() const {
    if (share_ - team_.rank * launch_.shares.own >= launch_.shares.own) return;
    const std::uint32_t* const arrivals = &launch_.first_state->arrivals[share_];
    const std::uint64_t end = arch::nanoseconds() + launch_.shares.patience;
    const unsigned others = team_.size - 1;
    while (arch::load_relaxed(arrivals, block_.scope) % team_.size != others) {
      if (arch::nanoseconds() >= end) return;
    }
  }

  // Returns whether this block leads.
  SUNDOG_INLINE bool arrive() const {
    const bool has_failed = block_.has_failed();
    const arch::Scope scope = block_.scope;
    Arrival& own = leader_state(team_.scratch).arrival;
    const unsigned peer = block_.rank();
    if (is_member()) arch::store_relaxed(&own.buffers[peer], launch_.buffers[peer], scope);
    if (block_.rank() == block_.size() - 1) {
      arch::store_relaxed(&own.signature, leader_signature(launch_).pack(), scope);
      arch::store_relaxed(&own.range, {range_.at, range_.end}, scope);
      arch::store_relaxed<std::uint32_t>(&own.is_staged, launch_.mode != LeaderLaunch::kInPlace,
                                         scope);
      arch::store_relaxed<std::uint32_t>(&own.wait_word, launch_.wait_words.own, scope);
    }
    block_.sync();
    bool leads = false;
    if (block_.rank() == 0 && !has_failed) {
      arch::fence_release(scope);
      let_others_arrive();
      const std::uint32_t count = count_arrivals(1) + 1;
      arch::fence_acquire(scope);
      const bool is_withdrawn = (count & LeaderState::kWithdrawn) != 0;
      if (is_withdrawn) count_arrivals(-1);
      // The share's last leader may have yet to take its arrivals off.
      leads = !is_withdrawn && count % team_.size == 0;
    }
    return !block_.all(!leads);
  }

  // Each thread reads one member's. Returns whether all have made the same call.
  SUNDOG_INLINE bool read_arrivals(const coll::Member& member) const {
    bool agrees = true;
    Roll::Entry entry{member, {range_.at, range_.end}, WaitWords::kNone, false};
    if (is_member()) {
      arch::WordPair buffers = launch_.buffers[block_.rank()];
      if (launch_.mode != LeaderLaunch::kMetOnHost) {
        const arch::Scope scope = block_.scope;
        const Arrival& theirs = leader_state(member.scratch).arrival;
        const arch::WordPair signature = arch::load_relaxed(&theirs.signature, scope);
        buffers = arch::load_relaxed(&theirs.buffers[team_.rank], scope);
        entry = {member, arch::load_relaxed(&theirs.range, scope),
                 static_cast<int>(arch::load_relaxed(&theirs.wait_word, scope)),
                 arch::load_relaxed(&theirs.is_staged, scope) != 0};
        const arch::WordPair own = leader_signature(launch_).pack();
        agrees = (signature.first == own.first) & (signature.second == own.second);
      }
      roll().entries[block_.rank()] = entry;
      roll().buffers[block_.rank()] =
          entry.is_staged ? stage_of(block_.rank(), entry.range.first) : locate(member, buffers);
    }
    const int staged = __syncthreads_count(entry.is_staged);
    if (block_.rank() == 0) roll().staged = staged;
    return block_.all(agrees);
  }

  // The staged members are all at one tile, and the others have all of each part.
  SUNDOG_INLINE coll::Range common_range() const {
    SUNDOG_NO_UNROLL
    for (int rank = 0; roll().staged != 0; rank++) {
      const Roll::Entry& entry = roll().entries[rank];
      if (entry.is_staged) return {entry.range.first, entry.range.second};
    }
    return range_;
  }

  SUNDOG_INLINE coll::MemberBuffers stage_of(std::size_t rank, std::size_t at) const {
    char* const stage = launch_.stages.first + launch_.stages.stride * rank - at;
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

  // A stream takes some 10 us to wake, so it is released before the work. Every member's grid has
  // started its last share or has a partition, so the thread that then waits is in nobody's way. If
  // the call goes by tiles, a member that is not staged stays held, since it waits for all of them.
  SUNDOG_INLINE void release_streams(bool is_whole) const {
    if (!is_member()) return;
    const Roll::Entry& entry = roll().entries[block_.rank()];
    if (entry.wait_word == WaitWords::kNone || (!is_whole && !entry.is_staged)) return;
    release_stream(wait_word(launch_.wait_words, entry.member, entry.wait_word));
  }

  // Whoever does a member's last share releases its stream again, in case it was held since.
  SUNDOG_INLINE void release(bool is_whole) const {
    block_.sync();
    if (!is_member()) return;
    const Roll::Entry entry = roll().entries[block_.rank()];
    arch::fence_release(block_.scope);
    if (block_.rank() == 0) count_arrivals(-team_.size);
    if (!is_whole && !entry.is_staged) return;
    std::uint32_t* const pending = &leader_state(entry.member.scratch).pending;
    if (fetch_add(pending, ~0U, block_.scope) == 1 && entry.wait_word != WaitWords::kNone) {
      release_stream(wait_word(launch_.wait_words, entry.member, entry.wait_word));
    }
  }

  // The first share's leader has its member report it.
  SUNDOG_INLINE void note_mismatch() const {
    if (block_.rank() != 0) return;
    count_arrivals(-team_.size);
    if (share_ != 0) return;
    arch::store_relaxed(&leader_state(team_.scratch).has_mismatch, 1U, block_.scope);
    if (launch_.wait_words.own == WaitWords::kNone) return;
    release_stream(
        wait_word(launch_.wait_words, team_.members[team_.rank], launch_.wait_words.own));
  }

  const arch::FullBlock& block_;
  const LeaderLaunch& launch_;
  const coll::TeamView& team_;
  coll::Range range_;
  unsigned share_;
};

// A grid comes to its member's own shares last, so that they hold up no arrival for the others'.
SUNDOG_INLINE unsigned share_at(const LeaderLaunch& launch, unsigned index) {
  const unsigned share = index + (launch.team.rank + 1) * launch.shares.own;
  return share < launch.shares.count ? share : share - launch.shares.count;
}

// In a grid of one block, that one has all the shares and then waits.
template <class AnyReduction>
SUNDOG_INLINE void run_leader(const arch::FullBlock& block, const LeaderLaunch& launch,
                              const coll::Call& call, AnyReduction reduction) {
  const bool stages = launch.mode == LeaderLaunch::kStagedWhole;
  const std::size_t part = call.part_bytes();
  SUNDOG_NO_UNROLL
  for (coll::Range range = launch.range;;) {
    if (stages) stage_tiles(launch, range.at, part);
    SUNDOG_NO_UNROLL
    for (unsigned index = blockIdx.x; index < launch.shares.count; index += gridDim.x) {
      LeaderShare(block, launch, range, share_at(launch, index)).run(call, reduction);
    }
    if (launch.mode == LeaderLaunch::kMetOnHost || blockIdx.x != gridDim.x - 1) return;

    if (block.rank() == 0) {
      LeaderState& own = leader_state(launch.team.scratch);
      fetch_add(&own.pending, launch.shares.count, block.scope);
      own.since = arch::milliseconds();
    }
    if (range.at == 0) post_header(block, launch);
    if (launch.wait_words.own != WaitWords::kNone) return hold_for_release(block, launch);
    await_release(block, launch);
    if (!stages) return;
    stage_tiles(launch, part, range.at);
    if (range.end == part) return;
    range = {range.end, arch::lesser<std::size_t>(range.end + launch.tile, part)};
  }
}

}  // namespace sundog::cuda
