#include "cuda/scratch_pool.h"

#include "base/error.h"

namespace sundog::cuda {
namespace {

constexpr int kBlocksPerSlab = 16;
constexpr std::size_t kSlabBytes = kBlocksPerSlab * coll::scratch::kBytes;
static_assert(kSlabBytes % Segment::kGranule == 0);

std::uint64_t tag_of(int pe, int slab) { return hash_combine(hash_combine(kSlabBytes, pe), slab); }

}  // namespace

ScratchPool::Lease ScratchPool::take(Team& team) {
  Lease lease{take_own_block(team), {}};
  const std::vector<int> blocks = team.allgather(lease.block);
  const std::lock_guard lock(mutex_);
  for (int rank = 0; rank < team.size(); rank++) {
    const int pe = team.pe_of(rank);
    lease.members.push_back({address_of(pe, blocks[rank]), pe, device_.domains().slot_of(pe)});
  }
  return lease;
}

// The block's slab is sent before the members hear of it, so that none waits for a descriptor
// while holding the lock.
int ScratchPool::take_own_block(const Team& team) {
  World& world = team.world();
  const std::lock_guard lock(mutex_);
  if (free_blocks_.empty()) {
    const int slab = static_cast<int>(own_slabs_.size());
    auto range = std::make_unique<AddressRange>(device_.context(), kSlabBytes);
    Descriptor memory = range->create(0, kSlabBytes);
    if (!memory) fail(Cause::kGpu, "the GPU has no memory left for a team; free some first");
    own_slabs_.push_back({std::move(memory), {world.pe()}});
    mapped_[{world.pe(), slab}] = std::move(range);
    for (int i = 0; i < kBlocksPerSlab; i++) free_blocks_.insert(slab * kBlocksPerSlab + i);
  }
  const int block = free_blocks_.extract(free_blocks_.begin()).value();
  check(driver().cuMemsetD8Async(device_pointer(address_of(world.pe(), block)), 0,
                                 coll::scratch::kMembers, device_.stream().get()),
        "clear a team's scratch");

  OwnSlab& slab = own_slabs_[block / kBlocksPerSlab];
  for (int rank = 0; rank < team.size(); rank++) {
    if (!slab.sent_to.insert(team.pe_of(rank)).second) continue;
    world.out_of_band().send(team.pe_of(rank), tag_of(world.pe(), block / kBlocksPerSlab),
                             slab.memory);
  }
  return block;
}

char* ScratchPool::address_of(int pe, int block) {
  const int slab = block / kBlocksPerSlab;
  auto found = mapped_.find({pe, slab});
  if (found == mapped_.end()) {
    auto range = std::make_unique<AddressRange>(device_.context(), kSlabBytes);
    range->import(0, kSlabBytes, device_.world().out_of_band().receive(pe, tag_of(pe, slab)),
                  device_.world().peers().name_of(pe));
    found = mapped_.emplace(std::pair(pe, slab), std::move(range)).first;
  }
  return found->second->start() + block % kBlocksPerSlab * coll::scratch::kBytes;
}

void ScratchPool::give_back(int block) {
  const std::lock_guard lock(mutex_);
  free_blocks_.insert(block);
}

}  // namespace sundog::cuda
