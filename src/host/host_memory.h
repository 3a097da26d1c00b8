#pragma once

#include "base/descriptor.h"
#include "core/memory.h"

namespace sundog::host {

// Each segment is one sparse memory file. It has no name, so it can neither be opened by a stranger
// nor outlive the job, and the size of /dev/shm does not matter. A page costs nothing until used.
class HostMemory final : public SharedMemory {
 public:
  std::size_t capacity(int pes) const override;
  std::unique_ptr<Segment> reserve(Team& team, std::size_t slot_bytes) override;
  std::unique_ptr<Segment> reserve_findable(Team& team, std::size_t bytes,
                                            const char* name) override;
  Team& neighbours_in(Team& team) const override;
  void zero(void* address, std::size_t bytes) override;
};

// A sparse file in memory. Throws if `ulimit -f` forbids its size.
Descriptor make_memory_file(std::size_t bytes, const char* name = "sundog");

// Collective, for a team on one node. A segment whose slots are the members' own files.
std::unique_ptr<Segment> map_files_of_members(Team& node, const Descriptor& own,
                                              std::size_t slot_bytes);

}  // namespace sundog::host
