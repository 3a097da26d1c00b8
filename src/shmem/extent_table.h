// The GPU's copy of the heap's blocks. Until a kernel wants them, it shows one that fills the heap.
#pragma once

#include <atomic>
#include <memory>

#include "core/gpu.h"
#include "core/heap.h"
#include "sundog/device/kernel_state.h"

namespace sundog::shmem {

class ExtentTable {
 public:
  static std::atomic<bool> is_wanted;

  ExtentTable(Gpu& gpu, const Heap& heap);

  const device::KernelExtents* on_gpu() const {
    return reinterpret_cast<device::KernelExtents*>(on_gpu_.get());
  }

  // After each change to the heap.
  void refresh();

 private:
  void upload() const;

  Gpu& gpu_;
  const Heap& heap_;
  GpuBuffer on_gpu_;
  std::unique_ptr<device::KernelExtents> table_ = std::make_unique<device::KernelExtents>();
  bool has_overflowed_ = false;
};

}  // namespace sundog::shmem
