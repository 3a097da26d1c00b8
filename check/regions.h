// The symmetric memory that is being checked.
#pragma once

#include <memory>
#include <optional>

#include "check/model/shadow.h"
#include "core/memory.h"
#include "sundog/rma/segment.h"

namespace sundog::shmem {
class Job;
}

namespace sundog::check {

// A heap, or a section of global variables, on all PEs.
struct Region {
  shmem::Job* job = nullptr;  // null once that has finished
  unsigned number = 0;        // the same on every PE
  bool is_heap = false;
  rma::SegmentView view;  // widened to whole granules
  std::unique_ptr<Segment> shadow;
};

struct Location {
  const Region* region;
  std::size_t offset;  // from the first PE's slot

  int pe() const { return static_cast<int>(offset / region->view.stride); }
  std::size_t offset_in_slot() const { return offset % region->view.stride; }
  // The same place in this PE's memory.
  const char* own_copy() const { return region->view.local + offset_in_slot(); }
  // What all PEs call it, in any PE's slot.
  std::uint64_t name() const { return std::uint64_t{region->number} << 48 | offset_in_slot(); }
  Granule& granule() const {
    return reinterpret_cast<Granule*>(region->shadow->slot(0))[offset / Granule::kBytes];
  }
};

// Addresses at which this process sees some of a region.
struct Window {
  std::uintptr_t start;
  std::atomic<std::size_t> bytes;  // set last, and 0 once the region has gone
  Location first;
  bool has_gaps;  // between the PEs' parts, where other sections lie

  bool holds(std::uintptr_t address) const {
    const std::size_t size = bytes.load(std::memory_order_acquire);
    if (address - start >= size) return false;
    return !has_gaps || (address - start) % first.region->view.stride < first.region->view.bytes;
  }
  Location place_of(std::uintptr_t address) const {
    return {first.region, first.offset + (address - start)};
  }
};

constexpr unsigned kMaxRegions = 8;
extern std::array<Window, 2 * kMaxRegions> windows;
extern std::atomic<unsigned> window_count;

// Null if the address is not symmetric.
inline const Window* window_on(std::uintptr_t address) {
  const unsigned count = window_count.load(std::memory_order_relaxed);
  for (unsigned i = 0; i < count; i++) {
    if (windows[i].holds(address)) return &windows[i];
  }
  return nullptr;
}

inline std::optional<Location> place_of(const void* address) {
  const Window* window = window_on(arch::address_of(address));
  if (window == nullptr) return std::nullopt;
  return window->place_of(arch::address_of(address));
}

// Collective.
void add_region(shmem::Job& job, rma::SegmentView view, bool is_heap);
void remove_regions_of(const shmem::Job& job);

// A block of a heap, and the call that made it.
struct Block {
  const char* start;
  std::size_t bytes;
  const char* call;
  const void* return_address;
};
void add_block(const Block& block);
// The last that was made there, even if it has been freed.
std::optional<Block> block_at(const char* address);

}  // namespace sundog::check
