#include "shmem/job.h"

#include "base/error.h"
#include "base/log.h"
#include "host/make_world.h"
#include "shmem/observer.h"

namespace sundog::shmem {

Observer* observer = nullptr;

namespace {

World::Options exiting_on_failure(World::Options options) {
  options.on_failure = follow_failure;
  return options;
}

// An unchecked PE's signals and barriers would go unseen, and its peers would seem to race.
void require_all_checked_or_none(const Team& all) {
  const std::vector<char> are_checked = all.allgather<char>(observer != nullptr);
  std::vector<int> unchecked;
  for (int pe = 0; pe < all.size(); pe++) {
    if (are_checked[pe] == 0) unchecked.push_back(pe);
  }
  if (unchecked.empty() || std::ssize(unchecked) == all.size()) return;
  fail(Cause::kUsage,
       "the program of {} was built without --check, and the others' with it; build all alike",
       format_ranks("PE", unchecked));
}

}  // namespace

World::Options join(bootstrap::Launcher& launcher, const Settings& settings) {
  World::Options options{
      .unique_id = {}, .pe = launcher.rank(), .size = launcher.size(), .settings = settings};
  if (options.size > 1) options.unique_id = bootstrap::share_rendezvous(launcher, settings);
  if (settings.verbose && options.pe == 0) {
    narrate(fmt::format("starting {} PEs; launcher: {}", options.size, launcher.name()));
  }
  return options;
}

Job::Job(World::Options options, Heap::Limit limit)
    : world_(host::make_world(exiting_on_failure(std::move(options)))),
      exit_watch_(*world_),
      teams_(*world_),
      limit_(limit) {
  if (const auto bytes = world_->settings().heap_size) limit_ = {*bytes, "SUNDOG_HEAP_SIZE"};
  require_all_checked_or_none(world_->team());
  if (observer != nullptr) observer->admit(*this);
}

Heap& Job::heap() {
  place_heap(true);
  return *heap_;
}

const rma::SegmentView* Job::find_segment(const void* address, std::size_t bytes) const {
  if (heap_view_.holds(address, bytes)) return &heap_view_;
  for (const rma::SegmentView& segment : other_segments_) {
    if (segment.holds(address, bytes)) return &segment;
  }
  return nullptr;
}

void Job::check_extent_slowly(const void* address, std::size_t bytes) const {
  if (!world_->settings().check_bounds) return;
  const rma::Extent block = heap_->extents().last_before(heap_view_.offset_of(address));
  rma::check_extent(world_->cpu(), heap_view_, block, address, bytes);
}

const rma::SegmentView& Job::other_segment_of(const void* address, std::size_t bytes,
                                              rma::Access access) const {
  if (const rma::SegmentView* segment = find_segment(address, bytes)) {
    check_extent(address, bytes);
    if (segment->stride != 0 || access == rma::Access::kLoad) return *segment;
    fail(Cause::kArgument, "address {} is that of a constant; pass a variable as the destination",
         address);
  }
  if (!other_segments_.empty()) {
    fail(Cause::kArgument,
         "address {:#x} ({} bytes) is not symmetric; pass memory from a symmetric allocation, or a "
         "global or static variable of the executable itself, and stay within it",
         arch::address_of(address), bytes);
  }
  world_->cpu().fail({arch::Problem::kNotSymmetric, {arch::address_of(address), bytes}});
}

bool Job::has_far_peers() const {
  return world_->network() != nullptr &&
         (world_->gpu() == nullptr || world_->gpu()->domains().spans());
}

void Job::quiet_network() const {
  if (!has_far_peers()) return;
  if (Gpu* gpu = world_->gpu(); gpu != nullptr && gpu->is_alive()) gpu->net_proxy()->flush();
  world_->network()->quiet();
}

void Job::finish() {
  if (Gpu* gpu = world_->gpu()) gpu->drain();
  quiet_network();
  world_->team().barrier(coll::Control::kFinalize);
  if (observer != nullptr) observer->finish(*this);
}

void Job::place_heap(bool needs_heap) {
  if (needs_heap && !has_heap()) create_heap(world_->host_memory());
}

void Job::create_heap(Memory& memory, bool is_on_gpu) {
  heap_view_ = heap_.emplace(world_->team(), memory, limit_).view();
  world_->remote_access().add(heap_view_, is_on_gpu);
  if (observer != nullptr) observer->watch(*this, heap_view_, /*is_heap=*/true);
  if (Gpu* gpu = world_->gpu()) {
    slot_map_ = gpu->domains().slot_map();
  } else {
    host_slot_map_ = slot_map_;
  }
}

void Job::add_segment(rma::SegmentView segment) {
  if (segment.stride != 0) {
    world_->remote_access().add(segment);
    if (observer != nullptr) observer->watch(*this, segment, /*is_heap=*/false);
  }
  other_segments_.push_back(segment);
}

}  // namespace sundog::shmem
