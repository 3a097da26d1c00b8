#include "shmem/kernel_tables.h"

#include <algorithm>

#include "base/log.h"
#include "cuda/cuda.h"

namespace sundog::shmem {

using device::KernelTeam;

std::atomic<bool> KernelTables::are_extents_wanted = false;

KernelTables::KernelTables(Job& job, bool is_heap_on_gpu)
    : gpu_(*job.world().gpu()), heap_(job.heap()) {
  extents_on_gpu_ = cuda::allocate(cuda::chosen_context(), sizeof *extents_);
  extents_->blocks[extents_->count++] = {0, heap_.view().bytes};
  upload_extents();
  constexpr std::size_t kTableBytes = kMaxTeams * sizeof(KernelTeam);
  teams_ = cuda::allocate(cuda::chosen_context(), kTableBytes);
  gpu_.gpu_memory().zero(teams_.get(), kTableBytes);
  job.teams().listen([this](int handle, const Team* team) { publish_team(handle, team); });
  state_.heap = job.heap_view();
  state_.teams = reinterpret_cast<const KernelTeam*>(teams_.get());
  state_.extents = reinterpret_cast<const device::KernelExtents*>(extents_on_gpu_.get());
  state_.device_status = gpu_.device_status();
  const NetProxy* net_proxy = gpu_.net_proxy();
  state_.fifo = gpu_.domains().spans() ? net_proxy->fifo() : nullptr;
  state_.fifo_for_updates = gpu_.updates_by_owner() ? net_proxy->fifo() : nullptr;
  state_.slot_map = net_proxy != nullptr ? net_proxy->slot_map() : job.slot_map();
  // Only system scope orders accesses to host memory for the host as well.
  state_.scope = is_heap_on_gpu ? gpu_.scope() : arch::Scope::kSystem;
}

void KernelTables::publish_team(int handle, const Team* team) {
  if (handle < kPredefinedTeams) {
    state_.predefined[handle] = team->gpu()->view();
    return;
  }
  const KernelTeam entry = team != nullptr ? KernelTeam{team->gpu()->view(), handle} : KernelTeam{};
  gpu_.copy(teams_.get() + place_of(handle) * sizeof entry, &entry, sizeof entry, {});
  gpu_.quiet();
}

void KernelTables::refresh_extents() {
  if (!are_extents_wanted || has_overflowed_) return;
  std::map<std::size_t, std::size_t> unlisted = heap_.extents().ends_by_start();
  has_overflowed_ = unlisted.size() > device::KernelExtents::kCapacity;
  if (has_overflowed_) {
    say(fmt::format("the heap has over {} blocks, so kernels no longer check for their ends",
                    device::KernelExtents::kCapacity));
    extents_->blocks[0] = {0, heap_.view().bytes};
    return upload_extents();
  }
  const std::span places(extents_->blocks);
  for (rma::Extent& place : places.first(extents_->count)) {
    const auto live = unlisted.find(place.start);
    if (live != unlisted.end() && live->second == place.end) {
      unlisted.erase(live);
    } else {
      place = {};
    }
  }
  for (const auto& [start, end] : unlisted) {
    const auto place = std::ranges::find(places, 0U, &rma::Extent::end);
    *place = {start, end};
    extents_->count = std::max<std::size_t>(extents_->count, place - places.begin() + 1);
  }
  upload_extents();
}

void KernelTables::upload_extents() const {
  gpu_.copy(extents_on_gpu_.get(), extents_.get(),
            offsetof(device::KernelExtents, blocks) + extents_->count * sizeof(rma::Extent), {});
  gpu_.quiet();
}

}  // namespace sundog::shmem
