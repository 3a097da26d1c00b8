#include "cuda/scratch_pool.h"

#include "base/error.h"

namespace sundog::cuda {
namespace {

constexpr int kBlocksPerShelf = 16;
constexpr std::size_t kShelfBytes = kBlocksPerShelf * coll::scratch::kBytes;
static_assert(kShelfBytes % Segment::kGranule == 0);

std::uint64_t tag_of(int pe, int shelf) { return derive(derive(kShelfBytes, pe), shelf); }

}  // namespace

ScratchPool::Lease ScratchPool::take(Team& team) {
  Lease lease{take_own_block(team), {}};
  const std::vector<int> blocks = team.allgather(lease.block);
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < team.size(); rank++) {
    const int pe = team.pe_of(rank);
    lease.members.push_back({address_of(pe, blocks[rank]), pe, device_.roster().slot_of(pe)});
  }
  return lease;
}

// The block's shelf is sent before the members hear of it, so that none waits for a descriptor
// while holding the lock.
int ScratchPool::take_own_block(const Team& team) {
  World& world = team.world();
  const std::lock_guard lock(mutex_);
  if (free_blocks_.empty()) {
    const int shelf = static_cast<int>(own_shelves_.size());
    auto range = std::make_unique<AddressRange>(device_.context(), kShelfBytes);
    Descriptor memory = range->create(0, kShelfBytes);
    if (!memory) fail(Cause::kGpu, "the GPU has no memory left for a team; free some first");
    own_shelves_.push_back({std::move(memory), {world.pe()}});
    mapped_[{world.pe(), shelf}] = std::move(range);
    for (int i = 0; i < kBlocksPerShelf; i++) free_blocks_.insert(shelf * kBlocksPerShelf + i);
  }
  const int block = free_blocks_.extract(free_blocks_.begin()).value();
  check(driver().cuMemsetD8Async(device_pointer(address_of(world.pe(), block)), 0,
                                 coll::scratch::kMembers, device_.stream().get()),
        "clear a team's scratch");

  OwnShelf& shelf = own_shelves_[block / kBlocksPerShelf];
  for (int rank = 0; rank < team.size(); rank++) {
    if (!shelf.sent_to.insert(team.pe_of(rank)).second) continue;
    world.send(team.pe_of(rank), tag_of(world.pe(), block / kBlocksPerShelf), shelf.memory);
  }
  return block;
}

char* ScratchPool::address_of(int pe, int block) {
  const int shelf = block / kBlocksPerShelf;
  auto found = mapped_.find({pe, shelf});
  if (found == mapped_.end()) {
    auto range = std::make_unique<AddressRange>(device_.context(), kShelfBytes);
    range->import(0, kShelfBytes, device_.world().receive(pe, tag_of(pe, shelf)),
                  device_.world().name_of(pe));
    found = mapped_.emplace(std::pair(pe, shelf), std::move(range)).first;
  }
  return found->second->start() + block % kBlocksPerShelf * coll::scratch::kBytes;
}

void ScratchPool::give_back(int block) {
  const std::lock_guard lock(mutex_);
  free_blocks_.insert(block);
}

}  // namespace sundog::cuda
