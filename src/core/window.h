// A buffer of each rank that all the ranks map, so that a collective on it needs no stage.
#pragma once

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
  static std::optional<Window> open(World& world, const Stretch& own);

  // Where peers find these bytes, if they lie in the window.
  std::optional<coll::Buffer> locate(const char* address, std::size_t bytes) const;

 private:
  Window(std::unique_ptr<Segment> segment, int slot, const Stretch& own, std::uint64_t name)
      : segment_(std::move(segment)), slot_(slot), own_(own), name_(name) {}

  std::unique_ptr<Segment> segment_;
  int slot_;
  Stretch own_;
  std::uint64_t name_;  // a hash that all ranks share: it tells offsets in two windows apart
};

}  // namespace sundog
