#include "api/nvshmem/job.h"

#include <algorithm>

#include "api/nvshmem/units.h"
#include "base/log.h"

namespace sundog::nvshmem {
namespace {

struct Vote {
  bool has_context;
  HeapKind setting;
};

}  // namespace

Job::Job(World::Options options, Heap::Limit limit) : shmem::Job(std::move(options), limit) {
  for (int handle = 0; handle < shmem::kPredefinedTeams; handle++) {
    identity_.predefined[handle].rank = teams().rank_in(handle);
    identity_.predefined[handle].size = teams().size_of(handle);
  }
  place_heap(false);
  inform_new_kernels();
}

// A kernel that communicates after this must be told so, and not touch memory that has gone.
Job::~Job() {
  if (world().gpu() != nullptr) {
    cuda::with_context(context_, [&] { upload_to_units(identity_, /*must_succeed=*/false); });
  }
  forget_uploads();
}

void Job::place_heap(bool needs_heap) {
  if (has_heap()) return;
  Team& all = world().team();
  const std::vector<Vote> votes = all.allgather(Vote{cuda::has_context(), world().settings().heap});
  const auto is_set_to = [&](HeapKind kind) {
    return std::ranges::find(votes, kind, &Vote::setting) != votes.end();
  };
  const bool has_context = std::ranges::any_of(votes, &Vote::has_context);
  if (!has_context && !needs_heap) return;

  if (has_context || is_set_to(HeapKind::kGpu)) return attach(!is_set_to(HeapKind::kHost));
  if (!all.all(has_units() && cuda::count_gpus() > 0)) {
    if (world().settings().verbose && all.rank() == 0) narrate("the heap is in host memory");
    return create_heap(world().host_memory());
  }
  // The CPU target's kernels reach either kind of memory equally fast.
  if (all.rank() == 0 && !is_set_to(HeapKind::kHost) && !cuda::is_cpu_target()) {
    say("the symmetric heap is in host memory, which kernels reach slowly; if host code loads or "
        "stores it, keep it there with SUNDOG_HEAP=host, and otherwise call cudaSetDevice before "
        "the first nvshmem_malloc");
  }
  attach(false);
}

void Job::attach(bool heap_on_gpu) {
  context_ = cuda::chosen_context();
  world().attach(cuda::make_gpu(world(), context_,
                                heap_on_gpu ? cuda::HeapPlace::kGpu : cuda::HeapPlace::kHost));
  Gpu& gpu = *world().gpu();
  create_heap(heap_on_gpu ? gpu.gpu_memory() : gpu.mapped_memory(), heap_on_gpu);
  if (heap_on_gpu) guard_.emplace(heap().view(), world().pe(), world().team().p2p_team().size());
  if (world().settings().verbose && world().pe() == 0) {
    narrate(heap_on_gpu ? "the heap is on the GPU"
                        : "the heap is in host memory that the GPU maps");
    if (gpu.updates_by_owner()) {
      narrate("the GPUs lack native atomics, so each carries out those on its own heap");
    }
  }

  const KernelState& state = tables_.emplace(*this, heap_on_gpu).state();
  cuda::with_context(context_, [&] { upload_to_units(state, /*must_succeed=*/true); });
}

void Job::publish_extents() {
  if (tables_) tables_->refresh_extents();
}

void Job::inform_kernels_on(int device) const {
  const Gpu* gpu = world().gpu();
  if (gpu == nullptr || gpu->device() != device) upload_to_units(identity_, false);
}

void Job::inform_new_kernels() const {
  if (!has_units()) return;
  if (world().gpu() != nullptr) {
    return cuda::with_context(context_,
                              [&] { upload_to_new_units(tables_ ? kernel_state() : identity_); });
  }
  // With one GPU a program may launch a kernel without ever choosing it.
  if (cuda::has_context()) {
    upload_to_new_units(identity_);
  } else if (cuda::count_gpus() == 1 || cuda::is_cpu_target()) {
    cuda::with_context(cuda::context_of(0), [&] { upload_to_new_units(identity_); });
  }
}

}  // namespace sundog::nvshmem
