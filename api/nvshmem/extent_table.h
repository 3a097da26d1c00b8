#pragma once

#include <atomic>
#include <memory>

#include "core/gpu.h"
#include "core/heap.h"
#include "sundog/nvshmem/kernel_state.h"

namespace sundog::nvshmem {

// The GPU's copy of the heap's blocks. Until a kernel wants them, it shows one that fills the heap.
class ExtentTable {
 public:
  static inline std::atomic<bool> is_wanted = false;

  ExtentTable(Gpu& gpu, const Heap& heap);

  const KernelExtents* on_gpu() const { return reinterpret_cast<KernelExtents*>(on_gpu_.get()); }

  // After each change to the heap.
  void refresh();

 private:
  void upload() const;

  Gpu& gpu_;
  const Heap& heap_;
  GpuBuffer on_gpu_;
  std::unique_ptr<KernelExtents> table_ = std::make_unique<KernelExtents>();
  bool has_overflowed_ = false;
};

}  // namespace sundog::nvshmem
