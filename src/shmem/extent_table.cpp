#include "shmem/extent_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "cuda/cuda.h"

namespace sundog::shmem {

std::atomic<bool> ExtentTable::is_wanted = false;

ExtentTable::ExtentTable(Gpu& gpu, const Heap& heap)
    : gpu_(gpu),
      heap_(heap),
      on_gpu_(cuda::allocate(cuda::chosen_context(), sizeof(device::KernelExtents))) {
  table_->blocks[table_->count++] = {0, heap.view().bytes};
  upload();
}

void ExtentTable::refresh() {
  if (!is_wanted || has_overflowed_) return;
  std::map<std::size_t, std::size_t> unlisted = heap_.extents().ends_by_start();
  has_overflowed_ = unlisted.size() > device::KernelExtents::kCapacity;
  if (has_overflowed_) {
    say(fmt::format("the heap has over {} blocks, so kernels no longer check for their ends",
                    device::KernelExtents::kCapacity));
    table_->blocks[0] = {0, heap_.view().bytes};
    return upload();
  }
  const std::span places(table_->blocks);
  for (rma::Extent& place : places.first(table_->count)) {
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
    table_->count = std::max<std::size_t>(table_->count, place - places.begin() + 1);
  }
  upload();
}

void ExtentTable::upload() const {
  gpu_.copy(on_gpu_.get(), table_.get(),
            offsetof(device::KernelExtents, blocks) + table_->count * sizeof(rma::Extent), {});
  gpu_.quiet();
}

}  // namespace sundog::shmem
