#pragma once

#include <optional>

#include "api/nvshmem/gpu_heap_guard.h"
#include "api/nvshmem/halo_plans.h"
#include "api/nvshmem/units.h"
#include "cuda/cuda.h"
#include "shmem/host_caller.h"
#include "shmem/kernel_tables.h"
#include "sundog/nvshmem/verbs.h"

namespace sundog::nvshmem {

// A job whose heap finds its place late, since programs choose their GPU after init.
class Job final : public shmem::Job {
 public:
  static constexpr shmem::Face kFace = shmem::Face::kNvshmem;

  Job(World::Options options, Heap::Limit limit);
  ~Job() override;

  using shmem::Job::has_heap;
  void place_heap(bool needs_heap) override;

  // Once a GPU has the heap.
  const KernelState& kernel_state() const { return tables_->state(); }
  cuda::Context context() const { return context_; }

  // Tells the program's kernels on the calling thread's GPU what they may know.
  void inform_kernels_on(int device) const;
  // The same for code that has just been loaded.
  void inform_new_kernels() const;
  void publish_extents();

  HaloPlans& halo_plans() { return halo_plans_; }

 private:
  void attach(bool heap_on_gpu);

  cuda::Context context_ = nullptr;
  KernelState identity_;  // all that a GPU without the heap is told
  std::optional<shmem::KernelTables> tables_;
  std::optional<GpuHeapGuard> guard_;
  HaloPlans halo_plans_;
};

// Null outside init and finalize.
inline Job* current_job = nullptr;

using HostVerbs = Verbs<shmem::HostCaller>;

// A default argument is evaluated in the API function, and so gives the place of its call.
inline HostVerbs host_call(const char* name, Stream stream = {},
                           const void* return_address = __builtin_return_address(0)) {
  return {Job::kFace, current_job, name, return_address, stream};
}

// For the end of each call that changes the heap.
inline void publish_extents(const char* call) {
  host_call(call).guarded([](shmem::Job& /*job*/) { current_job->publish_extents(); });
}

}  // namespace sundog::nvshmem
