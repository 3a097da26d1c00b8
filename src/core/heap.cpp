#include "core/heap.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "core/team.h"

namespace sundog {
namespace {

// Growing a GPU heap takes milliseconds, so small allocations share the cost.
constexpr std::size_t kGrowth = 16 * Segment::kGranule;

}  // namespace

Heap::Heap(Team& team, Memory& memory, Limit limit) : team_(team), memory_(memory), limit_(limit) {
  const std::size_t wanted = std::ranges::max(team.allgather(limit.bytes));
  const Team& neighbours = memory.neighbours_in(team);
  const std::size_t possible = std::ranges::min(team.allgather(memory.capacity(neighbours.size())));
  // Host memory is committed only when it is touched, so a larger heap would grant blocks whose use
  // gets the process killed.
  is_capped_by_setting_ = wanted != 0 && wanted < possible;
  const std::size_t slot =
      arch::round_up(is_capped_by_setting_ ? wanted : possible, Segment::kGranule);
  // A block is aligned on every PE only as well as the stride is. That may cost an eighth more.
  const std::size_t alignment =
      std::clamp(std::bit_floor(slot) / 8, Segment::kGranule, Segment::kMaxAlignment);
  const std::size_t stride = arch::round_up(slot, alignment);
  segment_ = memory.reserve(team, stride);
  view_ = {segment_->slot(neighbours.rank()), segment_->slot(0), stride, slot};
  extents_.emplace(slot);
}

void* Heap::allocate(std::size_t bytes, std::size_t alignment) {
  if (!std::has_single_bit(alignment) || alignment > segment_->alignment()) {
    fail(Cause::kArgument, "an alignment of {} is not possible; pass a power of two up to {}",
         alignment, segment_->alignment());
  }
  team_.barrier(coll::Control::kAllocate, bytes, std::countr_zero(alignment));
  return hand_out(place(bytes, alignment), bytes);
}

void* Heap::hand_out(std::size_t offset, std::size_t bytes) {
  untouched_ = std::max(untouched_, offset + bytes);
  extents_->add({offset, offset + bytes});
  return view_.local + offset;
}

void* Heap::allocate_zeroed(std::size_t bytes) {
  const std::size_t untouched = untouched_;
  void* block = allocate(bytes);
  const std::size_t offset = view_.offset_of(block);
  if (offset < untouched) {
    memory_.zero(block, std::min(bytes, untouched - offset));
    team_.synchronize();  // or a quick peer's put could be wiped out
  }
  return block;
}

// The allocator's records lie outside the heap, so a released block keeps its data, and its own
// space can be part of the new one.
void* Heap::reallocate(void* block, std::size_t bytes) {
  const std::size_t old_bytes = size_of(block);
  const std::size_t old_offset = view_.offset_of(block);
  team_.barrier(coll::Control::kAllocate, bytes);
  release(block);
  std::size_t offset = old_offset;
  try {
    if (!allocator_.allocate_at(old_offset, bytes)) offset = place(bytes, Allocator::kGrain);
  } catch (const Refusal&) {
    allocator_.allocate_at(old_offset, old_bytes);
    hand_out(old_offset, old_bytes);
    throw;
  }
  if (offset != old_offset) {
    std::memmove(view_.local + offset, block, old_bytes);
    team_.synchronize();  // or a quick peer's put could be overwritten
  }
  return hand_out(offset, bytes);
}

void Heap::release(void* block) {
  size_of(block);
  team_.barrier(coll::Control::kFree, view_.offset_of(block));
  allocator_.release(view_.offset_of(block));
  extents_->remove(view_.offset_of(block));
}

void* Heap::register_buffer(void* buffer, std::size_t bytes, const void* preferred) {
  team_.barrier(coll::Control::kAllocate, bytes);
  const bool is_whole = bytes != 0 && bytes % Segment::kGranule == 0;
  std::optional<std::size_t> depth;
  if (is_whole) depth = take_preferred(preferred, bytes);
  if (is_whole && !depth) depth = registered_.allocate(bytes, Segment::kGranule);
  if (is_whole && !depth && bytes <= view_.bytes - registered_.end() - allocator_.end()) {
    registered_.extend(bytes, false);
    depth = registered_.allocate(bytes, Segment::kGranule);
  }
  if (depth) {
    const std::size_t offset = view_.bytes - *depth - bytes;
    if (segment_->register_buffer(team_, offset, bytes, buffer)) {
      extents_->add({offset, offset + bytes});
      return view_.local + offset;
    }
    release_registered(*depth);
  }
  throw Refusal(fmt::format(
      "cannot make the {} at {} symmetric; every PE must pass one whole allocation of cuMemCreate, "
      "made for sharing by file descriptor, and the heap must be on the GPU and have room",
      format_bytes(bytes), buffer));
}

void Heap::unregister_buffer(void* address, std::size_t bytes) {
  const std::size_t offset = view_.offset_of(address);
  team_.barrier(coll::Control::kFree, offset);
  const std::size_t depth = view_.bytes - offset - bytes;
  if (!team_.all(registered_.size_of(depth) == bytes)) {
    throw Refusal(
        fmt::format("no buffer of {} is registered at {}; pass what registering it returned",
                    format_bytes(bytes), address));
  }
  extents_->remove(offset);
  segment_->unregister_buffer(team_, offset);
  release_registered(depth);
}

// Collective. It gives nothing unless every PE prefers the same place, and that is free.
std::optional<std::size_t> Heap::take_preferred(const void* address, std::size_t bytes) {
  const std::size_t offset = view_.holds(address, bytes) ? view_.offset_of(address) : 0;
  const std::vector<std::size_t> offsets = team_.allgather(offset);
  if (std::ranges::count(offsets, offset) != std::ssize(offsets) || offset == 0 ||
      offset < allocator_.end() || offset % Segment::kGranule != 0) {
    return {};
  }
  const std::size_t depth = view_.bytes - offset - bytes;
  if (depth + bytes > registered_.end())
    registered_.extend(depth + bytes - registered_.end(), false);
  if (!registered_.allocate_at(depth, bytes)) return {};
  return depth;
}

void Heap::release_registered(std::size_t depth) {
  registered_.release(depth);
  if (registered_.used() == 0) registered_ = {};  // gives the room back to the heap
}

std::size_t Heap::size_of(const void* block) const {
  const std::size_t offset = view_.offset_of(block);
  if (allocator_.size_of(offset)) return extents_->last_before(offset).end - offset;
  fail(Cause::kArgument,
       "{} is not a block of the symmetric heap, or was freed already; pass each pointer that a "
       "symmetric allocation returned, once",
       block);
}

std::size_t Heap::place(std::size_t bytes, std::size_t alignment) {
  if (const auto offset = allocator_.allocate(bytes, alignment)) return *offset;
  grow_to_fit(bytes, alignment);
  return allocator_.allocate(bytes, alignment).value();
}

void Heap::grow_to_fit(std::size_t bytes, std::size_t alignment) {
  const bool seamless = segment_->is_seamless();
  const std::size_t end = allocator_.end();
  const std::size_t start = arch::round_up(seamless ? allocator_.tail() : end, alignment);
  const std::size_t room = view_.bytes - registered_.end();
  const bool within_limit = start <= room && bytes <= room - start;
  if (within_limit) {
    const std::size_t more = std::min(arch::round_up(start + bytes, kGrowth), room) - end;
    if (segment_->commit(team_, end, more)) return allocator_.extend(more, !seamless);
  }
  std::string remedy = "ask for less, free some memory, or run fewer PEs";
  if (!within_limit) {
    const std::string share = format_bytes(view_.bytes);
    remedy = is_capped_by_setting_ && limit_.setting != nullptr
                 ? fmt::format("raise {}, which gives a PE {}", limit_.setting, share)
                 : fmt::format("there is memory for {} on each PE, so {}", share, remedy);
  }
  throw Refusal(fmt::format(
      "the symmetric heap is exhausted: {} more would not fit beside the {} in use, so every PE "
      "gets NULL; {}",
      format_bytes(bytes), format_bytes(allocator_.used()), remedy));
}

}  // namespace sundog
