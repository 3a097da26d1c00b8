#include "check/regions.h"

#include <map>
#include <mutex>

#include "base/error.h"
#include "base/per_process.h"
#include "check/model/archive.h"
#include "shmem/job.h"

namespace sundog::check {

std::array<Window, 2 * kMaxRegions> windows;
std::atomic<unsigned> window_count;

namespace {

struct RegionBooks {
  std::array<Region, kMaxRegions> regions;
  unsigned regions_ever = 0;
  SpinLock blocks_lock;
  std::map<const char*, Block> blocks_by_end;
};

void open_window(const char* start, std::size_t bytes, Location first) {
  Window& window = *std::ranges::find_if(windows, [](const Window& any) { return any.bytes == 0; });
  window.start = arch::address_of(start);
  window.first = first;
  window.has_gaps = !first.region->is_heap && bytes > first.region->view.bytes;
  window.bytes.store(bytes, std::memory_order_release);
  window_count = std::max<unsigned>(window_count, &window - windows.data() + 1);
}

}  // namespace

// A finished region keeps its shadow until its place is needed: a thread may still have its
// fast-path cache on it.
void add_region(shmem::Job& job, rma::SegmentView view, bool is_heap) {
  RegionBooks& books = per_process<RegionBooks>();
  const auto region = std::ranges::find(books.regions, nullptr, &Region::job);
  if (region == books.regions.end()) {
    fail(Cause::kUsage, "--check can watch only {} heaps and writable sections; link with fewer",
         kMaxRegions);
  }
  const std::size_t lead = arch::address_of(view.local) % Granule::kBytes;
  view.local -= lead;
  view.slots -= lead;
  view.bytes = arch::round_up(lead + view.bytes, Granule::kBytes);

  World& world = job.world();
  const std::size_t shadow_bytes = view.stride / Granule::kBytes * sizeof(Granule);
  *region = {&job, ++books.regions_ever, is_heap, view,
             world.host_memory().reserve(world.team(), shadow_bytes)};
  if (!is_heap) open_window(view.local, view.bytes, {region, world.pe() * view.stride});
  open_window(view.slots, (world.size() - 1) * view.stride + view.bytes, {region, 0});
}

void remove_regions_of(const shmem::Job& job) {
  for (Window& window : windows) {
    if (window.bytes != 0 && window.first.region->job == &job) window.bytes = 0;
  }
  for (Region& region : per_process<RegionBooks>().regions) {
    if (region.job == &job) region.job = nullptr;
  }
}

void add_block(const Block& block) {
  RegionBooks& books = per_process<RegionBooks>();
  const char* const end = block.start + block.bytes;
  const std::lock_guard lock(books.blocks_lock);
  auto old = books.blocks_by_end.upper_bound(block.start);
  while (old != books.blocks_by_end.end() && old->second.start < end) {
    old = books.blocks_by_end.erase(old);
  }
  books.blocks_by_end.emplace(end, block);
}

std::optional<Block> block_at(const char* address) {
  RegionBooks& books = per_process<RegionBooks>();
  const std::lock_guard lock(books.blocks_lock);
  const auto found = books.blocks_by_end.upper_bound(address);
  if (found == books.blocks_by_end.end() || found->second.start > address) return std::nullopt;
  return found->second;
}

}  // namespace sundog::check
