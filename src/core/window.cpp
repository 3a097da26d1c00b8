#include "core/window.h"

#include <algorithm>

namespace sundog {

std::optional<Window> Window::open(World& world, const Stretch& own) {
  Team& team = world.team();
  const auto is_like_own = [&](const Stretch& other) {
    return other.allocation != nullptr && other.allocation_bytes == own.allocation_bytes &&
           other.offset == own.offset && other.bytes == own.bytes;
  };
  if (!std::ranges::all_of(team.allgather(own), is_like_own)) return std::nullopt;
  std::unique_ptr<Segment> segment = world.gpu()->gpu_memory().reserve(team, own.allocation_bytes);
  if (!segment->register_buffer(team, 0, own.allocation_bytes, own.allocation)) return std::nullopt;
  team.gpu()->expect_windows();
  return Window(std::move(segment), team.rank(), own, team.next_tag());
}

std::optional<coll::Buffer> Window::locate(const char* address, std::size_t bytes) const {
  const rma::SegmentView view{own_.allocation + own_.offset, segment_->slot(0) + own_.offset,
                              segment_->stride(), own_.bytes};
  if (!view.holds(address, bytes)) return std::nullopt;
  coll::Buffer buffer = coll::Buffer::symmetric(view, slot_, address);
  buffer.offset += name_;
  return buffer;
}

}  // namespace sundog
