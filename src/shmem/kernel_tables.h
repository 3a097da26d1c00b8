// The host's side of the device layer: it builds a job's KernelState, and keeps the tables that
// this points to up to date in GPU memory.
#pragma once

#include "shmem/extent_table.h"
#include "shmem/job.h"

namespace sundog::shmem {

class KernelTables {
 public:
  // The job has its GPU and its heap. It must make or destroy no team once this has gone.
  KernelTables(Job& job, bool is_heap_on_gpu);

  const device::KernelState& state() const { return state_; }
  // After each change to the heap.
  void refresh_extents() { extents_.refresh(); }

 private:
  void publish_team(int handle, const Team* team);

  Gpu& gpu_;
  GpuBuffer teams_;
  ExtentTable extents_;
  device::KernelState state_;
};

}  // namespace sundog::shmem
