// The host's side of the device layer: it builds a job's KernelState, and keeps the tables that
// this points to up to date in GPU memory.
#pragma once

#include "shmem/job.h"
#include "sundog/device/kernel_state.h"

namespace sundog::shmem {

class KernelTables {
 public:
  // Until a kernel wants the heap's blocks, their table shows one that fills the heap.
  static std::atomic<bool> are_extents_wanted;

  // The job has its GPU and its heap. It must make or destroy no team once this has gone.
  KernelTables(Job& job, bool is_heap_on_gpu);

  const device::KernelState& state() const { return state_; }
  // After each change to the heap.
  void refresh_extents();

 private:
  void publish_team(int handle, const Team* team);
  void upload_extents() const;

  Gpu& gpu_;
  const Heap& heap_;
  GpuBuffer teams_;
  GpuBuffer extents_on_gpu_;
  std::unique_ptr<device::KernelExtents> extents_ = std::make_unique<device::KernelExtents>();
  bool has_overflowed_ = false;
  device::KernelState state_;
};

}  // namespace sundog::shmem
