// The two kinds of memory that a heap for kernels can be made of.
#pragma once

#include "core/memory.h"
#include "cuda/device.h"

namespace sundog::cuda {

// Each PE's slot is on its own GPU, and is mapped by all the others.
class GpuMemory final : public Memory {
 public:
  explicit GpuMemory(const Device& device) : device_(device) {}

  std::size_t capacity(int pes) const override;
  std::unique_ptr<Segment> reserve(Team& team, std::size_t slot_bytes) override;
  Team& neighbours_in(Team& team) const override { return team.p2p_team(); }
  void zero(void* address, std::size_t bytes) override;

 private:
  const Device& device_;
};

// Host memory, pinned and mapped for the GPU as it is committed.
class MappedMemory final : public Memory {
 public:
  explicit MappedMemory(const Device& device)
      : device_(device), host_(device.world().host_memory()) {}

  std::size_t capacity(int pes) const override { return host_.capacity(pes); }
  std::unique_ptr<Segment> reserve(Team& team, std::size_t slot_bytes) override;
  Team& neighbours_in(Team& team) const override { return team.p2p_team(); }
  void zero(void* address, std::size_t bytes) override { host_.zero(address, bytes); }

 private:
  const Device& device_;
  Memory& host_;
};

}  // namespace sundog::cuda
