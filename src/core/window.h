// A buffer of each rank that all the ranks map, so that a collective on it needs no stage.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "core/world.h"

namespace sundog {

// Some of an allocation that Segment::register_buffer() accepts.
struct Stretch {
  char* allocation = nullptr;  // null if there is none
  std::size_t allocation_bytes = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

class Window {
 public:
  // Collective. Gives none, on every rank, unless all can map each other and their buffers are
  // alike.
  static std::optional<Window> open(World& world, const Stretch& own) {
    Team& team = world.team();
    const auto is_like_own = [&](const Stretch& other) {
      return other.allocation != nullptr && other.allocation_bytes == own.allocation_bytes &&
             other.offset == own.offset && other.bytes == own.bytes;
    };
    if (!std::ranges::all_of(team.allgather(own), is_like_own)) return std::nullopt;
    std::unique_ptr<Segment> segment =
        world.gpu()->gpu_memory().reserve(team, own.allocation_bytes);
    if (!segment->register_buffer(team, 0, own.allocation_bytes, own.allocation))
      return std::nullopt;
    team.gpu()->expect_windows();
    return Window(std::move(segment), team.rank(), own, team.next_tag());
  }

  // Where peers find these bytes, if they lie in the window.
  std::optional<coll::Buffer> locate(const char* address, std::size_t bytes) const {
    const rma::SegmentView view{own_.allocation + own_.offset, segment_->slot(0) + own_.offset,
                                segment_->stride(), own_.bytes};
    if (!view.holds(address, bytes)) return std::nullopt;
    coll::Buffer buffer = coll::Buffer::symmetric(view, slot_, address);
    buffer.offset += name_;
    return buffer;
  }

 private:
  Window(std::unique_ptr<Segment> segment, int slot, const Stretch& own, std::uint64_t name)
      : segment_(std::move(segment)), slot_(slot), own_(own), name_(name) {}

  std::unique_ptr<Segment> segment_;
  int slot_;
  Stretch own_;
  std::uint64_t name_;  // a hash that all ranks share: it tells offsets in two windows apart
};

}  // namespace sundog
