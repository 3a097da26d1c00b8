// What a SHMEM face holds between init and finalize: a world, its teams and its symmetric memory.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bootstrap/launcher.h"
#include "core/heap.h"
#include "core/world.h"
#include "shmem/ending.h"
#include "shmem/teams.h"

namespace sundog::shmem {

// Collective. Options with this PE's place in the launcher's job, and a unique id that all share.
World::Options join(bootstrap::Launcher& launcher, const Settings& settings);

class Job {
 public:
  // Collective. `limit` is what the face's own settings ask for; SUNDOG_HEAP_SIZE overrides it.
  Job(World::Options options, Heap::Limit limit);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  World& world() const { return *world_; }
  Teams& teams() { return teams_; }

  // Collective. Gives the heap a place if it has none yet.
  Heap& heap();
  // With the number by which the network knows it. It is empty until the heap has a place.
  const rma::SegmentView& heap_view() const { return heap_view_; }

  // Whose symmetric memory this PE maps.
  const rma::SlotMap& slot_map() const { return slot_map_; }

  // The segment that holds all of a range. Throws if none does, or if it forbids the access.
  const rma::SegmentView& segment_of(const void* address, std::size_t bytes,
                                     rma::Access access) const {
    return is_surely_allocated(address, bytes) ? heap_view_
                                               : other_segment_of(address, bytes, access);
  }
  // Throws if a range begins in the heap, but does not lie in one of its blocks.
  void check_extent(const void* address, std::size_t bytes) const {
    if (heap_view_.holds(address, 1) && !is_surely_allocated(address, bytes)) {
      check_extent_slowly(address, bytes);
    }
  }
  const rma::SegmentView* find_segment(const void* address, std::size_t bytes) const;

  // What a range is on `pe`, if it takes no more than a few comparisons to see that a host thread
  // may touch it. Otherwise null, and nothing is known.
  char* shortcut(const void* address, std::size_t bytes, int pe) const {
    if (!host_slot_map_.is_in_row(pe)) return nullptr;
    const int slot = pe - host_slot_map_.first_in_row;
    if (is_surely_allocated(address, bytes)) return heap_view_.in(slot, address);
    if (other_segments_.empty() || !other_segments_[0].holds(address, bytes)) return nullptr;
    return other_segments_[0].in(slot, address);
  }

  // Whether there are PEs that it does not map.
  bool has_far_peers() const;
  // Completes this PE's transfers with those, its kernels' too.
  void quiet_network() const;

  // Collective. Completes this PE's work and waits for the others', after which the job may go.
  void finish();

  // Every collective call of the host on the world team begins with this. The default puts the heap
  // in host memory as soon as it is needed.
  virtual void place_heap(bool needs_heap);

 protected:
  bool has_heap() const { return heap_.has_value(); }
  void create_heap(Memory& memory, bool is_on_gpu = false);
  // The first must be writable. One with a stride of 0 holds constants, the same on every PE.
  void add_segment(rma::SegmentView segment);

 private:
  bool is_surely_allocated(const void* address, std::size_t bytes) const {
    return heap_view_.holds(address, bytes) &&
           heap_->extents().surely_hold(heap_view_.offset_of(address), bytes);
  }
  void check_extent_slowly(const void* address, std::size_t bytes) const;
  const rma::SegmentView& other_segment_of(const void* address, std::size_t bytes,
                                           rma::Access access) const;

  std::unique_ptr<World> world_;
  ExitWatch exit_watch_;
  Teams teams_;
  Heap::Limit limit_;
  std::optional<Heap> heap_;
  rma::SlotMap slot_map_ = world_->domains().slot_map();
  rma::SlotMap host_slot_map_;  // none until the heap has a place, and none if a GPU serves it
  rma::SegmentView heap_view_;
  std::vector<rma::SegmentView> other_segments_;
};

}  // namespace sundog::shmem
