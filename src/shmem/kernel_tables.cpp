#include "shmem/kernel_tables.h"

#include "cuda/cuda.h"

namespace sundog::shmem {

using device::KernelTeam;

KernelTables::KernelTables(Job& job, bool is_heap_on_gpu)
    : gpu_(*job.world().gpu()), extents_(gpu_, job.heap()) {
  constexpr std::size_t kTableBytes = kMaxTeams * sizeof(KernelTeam);
  teams_ = cuda::allocate(cuda::chosen_context(), kTableBytes);
  gpu_.gpu_memory().zero(teams_.get(), kTableBytes);
  job.teams().listen([this](int handle, const Team* team) { publish_team(handle, team); });
  state_.heap = job.heap_view();
  state_.teams = reinterpret_cast<const KernelTeam*>(teams_.get());
  state_.extents = extents_.on_gpu();
  state_.device_status = gpu_.device_status();
  const NetProxy* net_proxy = gpu_.net_proxy();
  state_.fifo = net_proxy != nullptr ? net_proxy->fifo() : nullptr;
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

}  // namespace sundog::shmem
