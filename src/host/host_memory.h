#pragma once

#include "core/memory.h"

namespace sundog::host {

// Each segment is one sparse memory file. It has no name, so it can neither be opened by a stranger
// nor outlive the job, and the size of /dev/shm does not matter. A page costs nothing until used.
class HostMemory final : public Memory {
 public:
  std::size_t capacity(int pes) const override;
  std::unique_ptr<Segment> reserve(Team& team, std::size_t slot_bytes) override;
  void zero(void* address, std::size_t bytes) override;
};

}  // namespace sundog::host
