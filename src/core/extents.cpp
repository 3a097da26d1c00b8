#include "core/extents.h"

#include <sys/mman.h>

#include "base/error.h"

namespace sundog {

// Only the pages that get an entry cost memory.
Extents::Extents(std::size_t heap_bytes)
    : table_bytes_((heap_bytes / kCoarse + heap_bytes / kFine + 2) * sizeof(Room)) {
  void* const tables = mmap(nullptr, table_bytes_, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (tables == MAP_FAILED) fail_errno("reserve address space for the heap's books");
  madvise(tables, table_bytes_, MADV_NOHUGEPAGE);
  madvise(tables, table_bytes_, MADV_DONTDUMP);
  coarse_ = static_cast<Room*>(tables);
  fine_ = coarse_ + heap_bytes / kCoarse + 1;
}

Extents::~Extents() { munmap(coarse_, table_bytes_); }

void Extents::add(rma::Extent block) {
  const std::lock_guard lock(mutex_);
  ends_.emplace(block.start, block.end);
  mark(block, true);
}

void Extents::remove(std::size_t start) {
  const std::lock_guard lock(mutex_);
  mark({start, ends_.extract(start).mapped()}, false);
}

// Relaxed is enough: the program itself must order its use of a block after the allocation.
void Extents::mark(rma::Extent block, bool is_live) {
  for (std::size_t at = block.start; at < block.end;) {
    const std::size_t room = block.end - at;
    const bool is_coarse = at % kCoarse == 0 && room >= kCoarse;
    (is_coarse ? coarse_[at / kCoarse] : fine_[at / kFine])
        .store(is_live ? std::min<std::size_t>(room, UINT32_MAX) : 0, std::memory_order_relaxed);
    at += is_coarse ? kCoarse : kFine;
  }
}

rma::Extent Extents::last_before(std::size_t offset) const {
  const std::lock_guard lock(mutex_);
  auto block = ends_.upper_bound(offset);
  if (block == ends_.begin()) return {};
  --block;
  return {block->first, block->second};
}

std::map<std::size_t, std::size_t> Extents::ends_by_start() const {
  const std::lock_guard lock(mutex_);
  return ends_;
}

}  // namespace sundog
