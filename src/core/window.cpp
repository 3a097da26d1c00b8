#include "core/window.h"

#include <algorithm>

#include "base/error.h"

namespace sundog {

Window::Window(World& world, void* buffer, std::size_t bytes)
    : world_(world), buffer_(static_cast<char*>(buffer)) {
  Team& team = world.team();
  sizes_ = team.allgather(buffer != nullptr ? bytes : 0);
  if (const auto empty = std::ranges::find(sizes_, 0); empty != sizes_.end()) {
    throw Refusal(fmt::format("rank {} has no buffer for the window; pass one of 1 byte or more",
                              empty - sizes_.begin()));
  }
  least_bytes_ = std::ranges::min(sizes_);
  const bool is_on_gpu = world.gpu() != nullptr && world.gpu()->is_cuda_memory(buffer);
  if (team.all(is_on_gpu)) {
    segment_ = world.gpu()->map_window(team, buffer, bytes);
  } else if (!team.all(!is_on_gpu)) {
    throw Refusal(
        "only some ranks' buffers are on a GPU; pass the same kind of memory on every rank");
  } else if (world.size() > 1) {
    world.require_network();
  }
  name_ = team.next_tag();
  place_ = world.remote_access().add_window({buffer_, bytes}, std::ranges::max(sizes_), is_on_gpu);
  try {
    team.synchronize();  // no peer reaches for it before that
  } catch (const Error&) {
    world.remote_access().remove_window(place_);
    throw;
  }
}

Window::~Window() { world_.remote_access().remove_window(place_); }

char* Window::mapped(int rank) const {
  if (segment_ == nullptr) return rank == world_.pe() ? buffer_ : nullptr;
  const Domains& domains = world_.gpu()->domains();
  return domains.maps(rank) ? segment_->slot(domains.slot_of(rank)) : nullptr;
}

std::optional<coll::Buffer> Window::locate(const char* address, std::size_t bytes) const {
  const rma::SegmentView view{buffer_, segment_->slot(0), segment_->stride(), least_bytes_};
  if (!view.holds(address, bytes)) return std::nullopt;
  coll::Buffer buffer = coll::Buffer::symmetric(view, world_.pe(), address);
  buffer.offset += name_;
  return buffer;
}

}  // namespace sundog
