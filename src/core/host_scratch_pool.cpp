#include "core/host_scratch_pool.h"

#include <cstring>

#include "core/world.h"

namespace sundog {
namespace {

// A block's state is one of these, or the second plus the number of its holders. A peer may still
// be reading a team's last header when the block's owner has left, so every member holds it.
constexpr int kUntouched = 0;
constexpr int kUsed = 1;

}  // namespace

HostScratchPool::HostScratchPool(Team& world_team)
    : domains_(world_team.world().domains()),
      own_slot_(domains_.slot_of(world_team.world().pe())),
      memory_(world_team.world().host_memory().reserve(
          world_team, sizeof(States) + kBlocksPerPe * Team::kHostScratchBytes)) {}

// The release puts this member's reads before the clearing by the owner, which acquires.
void HostScratchPool::LetGo::operator()(char* /*block*/) const {
  state->fetch_sub(1, std::memory_order_release);
}

std::vector<HostScratchPool::Hold> HostScratchPool::lend(Team& parent, std::span<const int> pes) {
  std::vector<int> near(pes.begin(), pes.end());
  std::erase_if(near, [&](int pe) { return !domains_.maps(pe); });
  // Peers hear of a block only once it is clear.
  const Team& node = parent.node();
  const std::vector<int> by_rank =
      node.allgather(near.empty() ? kNoBlock : take_own_block(static_cast<int>(near.size())));

  std::vector<Hold> holds;
  for (const int pe : near) {
    const int slot = domains_.slot_of(pe);
    const int block = by_rank[node.view().rank_of(pe)];
    if (block != kNoBlock)
      holds.emplace_back(address_of(slot, block), LetGo{&state_of(slot, block)});
  }
  if (holds.size() < near.size()) holds.clear();
  return holds;
}

// Several threads may be splitting different parents.
int HostScratchPool::take_own_block(int holders) {
  for (int block = 0; block < kBlocksPerPe; block++) {
    std::atomic<int>& state = state_of(own_slot_, block);
    int seen = state.load(std::memory_order_relaxed);
    if (seen > kUsed) continue;
    if (!state.compare_exchange_strong(seen, kUsed + holders, std::memory_order_acquire)) continue;
    if (seen != kUntouched) std::memset(address_of(own_slot_, block), 0, Team::kHostScratchBytes);
    return block;
  }
  return kNoBlock;
}

std::atomic<int>& HostScratchPool::state_of(int slot, int block) const {
  return reinterpret_cast<States*>(memory_->slot(0))[slot][block];
}

// Members mostly have blocks of the same number. Those lie together, and so share page tables.
char* HostScratchPool::address_of(int slot, int block) const {
  const std::size_t slots = domains_.neighbours().size();
  return memory_->slot(0) + slots * sizeof(States) +
         (block * slots + slot) * Team::kHostScratchBytes;
}

}  // namespace sundog
