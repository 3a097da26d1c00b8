#pragma once

#include "sundog/rma/segment.h"

namespace sundog::nvshmem {

// While this lives, the segmentation fault of a host access to a GPU heap comes with its reason.
class GpuHeapGuard {
 public:
  GpuHeapGuard(const rma::SegmentView& heap, int pe, int pes);
  GpuHeapGuard(const GpuHeapGuard&) = delete;
  GpuHeapGuard& operator=(const GpuHeapGuard&) = delete;
  ~GpuHeapGuard();
};

}  // namespace sundog::nvshmem
