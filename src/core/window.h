// A buffer of each rank that the others can reach. On GPUs the ranks that can map each other's do,
// so that kernels and collectives use it in place. All other access goes through the network.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/world.h"

namespace sundog {

class Window {
 public:
  // Collective. If the buffers cannot be a window, it throws a Refusal on every rank.
  Window(World& world, void* buffer, std::size_t bytes);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  char* buffer() const { return buffer_; }
  int ranks() const { return static_cast<int>(sizes_.size()); }
  std::size_t bytes_on(int rank) const { return sizes_[rank]; }

  // Null for host memory. Each slot begins with its rank's buffer.
  const Segment* segment() const { return segment_.get(); }
  // Null unless this rank maps that one's.
  char* mapped(int rank) const;
  RemoteAddress remote(std::size_t offset) const {
    return {place_.segment, place_.offset + offset};
  }

  // Where peers find these bytes, if they lie in the window on every rank.
  std::optional<coll::Buffer> locate(const char* address, std::size_t bytes) const;

 private:
  World& world_;
  char* buffer_;
  std::vector<std::size_t> sizes_;
  std::size_t least_bytes_ = 0;
  std::unique_ptr<Segment> segment_;
  RemoteAddress place_;
  std::uint64_t name_ = 0;  // a hash that all ranks share: it tells offsets in two windows apart
};

}  // namespace sundog
