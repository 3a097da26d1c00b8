// GPU scratch for teams. Sharing new GPU memory takes milliseconds and at least 2 MiB, so a PE cuts
// its teams' scratch from larger slabs, and a peer maps a slab once, when they first share a
// team that uses it. PEs need not agree on which block a team gets.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "cuda/device.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {

class ScratchPool {
 public:
  explicit ScratchPool(const Device& device) : device_(device) {}

  struct Lease {
    int block;
    std::vector<coll::Member> members;
  };

  // Collective. A block on every member, which is clear once its device's stream has got this far.
  Lease take(Team& team);
  void give_back(int block);

 private:
  struct OwnSlab {
    Descriptor memory;
    std::set<int> sent_to;
  };

  int take_own_block(const Team& team);
  char* address_of(int pe, int block);

  const Device& device_;
  std::mutex mutex_;
  std::vector<OwnSlab> own_slabs_;
  std::map<std::pair<int, int>, std::unique_ptr<AddressRange>> mapped_;  // by PE and slab
  std::set<int> free_blocks_;
};

}  // namespace sundog::cuda
