// Lets some PEs of a world find each other with no help from the rest. The id of the team that
// they want picks a PE's board. Each posts its rank there, and reads it until it has a full set.
#pragma once

#include <memory>
#include <mutex>

#include "core/world.h"

namespace sundog::shmem {

class TeamRendezvous {
 public:
  // Collective.
  explicit TeamRendezvous(World& world);

  // Collective over the PEs that pass this `id`, which is not 0.
  std::unique_ptr<Team> assemble(std::uint64_t id, int size, int rank);

 private:
  struct Notice;
  void post(int home, Notice notice) const;
  std::vector<Notice> read(int home) const;
  std::vector<int> await_members(int home, Notice mine) const;

  World& world_;
  std::unique_ptr<Segment> segment_;
  rma::SegmentView boards_;
  std::mutex mutex_;  // a PE has room for one notice on a board
};

}  // namespace sundog::shmem
