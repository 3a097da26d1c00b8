// Host scratch for the teams that splits make. Sharing, mapping and first touching a new file would
// take most of a split's time, so each PE has a few blocks in one file that its whole node maps.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "core/memory.h"
#include "net/domains.h"
#include "sundog/arch/tuning.h"

namespace sundog {

class HostScratchPool {
 public:
  static constexpr int kBlocksPerPe = 16;

  // Collective.
  explicit HostScratchPool(Team& world_team);

  // One member's hold on a block, its own or a peer's.
  struct LetGo {
    std::atomic<int>* state;
    void operator()(char* block) const;
  };
  using Hold = std::unique_ptr<char, LetGo>;

  // Collective over `parent`. Gives a block of zeros for each of `pes` that is on this node, in
  // their order, or none at all if one of them has no block left.
  std::vector<Hold> lend(Team& parent, std::span<const int> pes);

 private:
  static constexpr int kNoBlock = -1;
  using States = std::array<std::atomic<int>, kBlocksPerPe>;
  static_assert(sizeof(States) % arch::kCpuLine == 0, "the blocks follow these");

  int take_own_block(int holders);
  std::atomic<int>& state_of(int slot, int block) const;
  char* address_of(int slot, int block) const;

  const Domains& domains_;
  int own_slot_;
  std::unique_ptr<Segment> memory_;
};

}  // namespace sundog
