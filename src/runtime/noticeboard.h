#pragma once

#include <memory>
#include <mutex>

#include "core/world.h"

namespace sundog::runtime {

// Lets some PEs of a world find each other with no help from the rest. Each posts the id of the
// team that it wants and its rank there, and reads everyone's notices until it has a full set.
class Noticeboard {
 public:
  // Collective.
  explicit Noticeboard(World& world);

  // Collective over the PEs that pass this `id`, which is not 0.
  std::unique_ptr<Team> assemble(std::uint64_t id, int size, int rank);

 private:
  struct Notice;
  Notice& notice_of(int pe) const;
  std::vector<int> await_members(std::uint64_t id, int size) const;

  World& world_;
  std::unique_ptr<Segment> segment_;
  std::mutex mutex_;  // a PE has room for one notice
};

}  // namespace sundog::runtime
