#include "cuda/peer_paths.h"

#include <algorithm>

#include "base/error.h"

namespace sundog::cuda {
namespace {

// A word of one PE's scratch that only `sender` stores to.
std::uint32_t* word_of(const coll::Member& receiver, int sender) {
  return reinterpret_cast<std::uint32_t*>(receiver.scratch + coll::scratch::kDataMailboxes) +
         sender;
}

struct Finding {
  int unheard;  // the first sender whose store is missing, or the size of the team
  int gpu;
};

}  // namespace

void probe_peer_paths(const Device& device, const Team& team,
                      std::span<const coll::Member> members) {
  CUstream stream = device.stream().get();
  for (const coll::Member& peer : members) {
    device.launch_atomic({word_of(peer, team.rank()), 4, rma::Access::kStore, {}, 1}, stream,
                         nullptr);
  }
  device.stream().synchronize();
  team.synchronize();

  std::vector<std::uint32_t> heard(members.size());
  const CUdeviceptr words = device_pointer(word_of(members[team.rank()], 0));
  check(driver().cuMemcpyAsync(device_pointer(heard.data()), words,
                               heard.size() * sizeof(std::uint32_t), stream),
        "read a team's scratch");
  check(driver().cuMemsetD32Async(words, 0, heard.size(), stream), "clear a team's scratch");
  device.stream().synchronize();

  const std::vector<Finding> findings = team.allgather(
      Finding{static_cast<int>(std::ranges::find(heard, 0U) - heard.begin()), device.ordinal()});
  for (int receiver = 0; receiver < team.size(); receiver++) {
    const int sender = findings[receiver].unheard;
    if (sender == team.size()) continue;
    fail(Cause::kGpu,
         "stores from {} (GPU {}) to {} (GPU {}) do not arrive, though the driver offers "
         "peer-to-peer; turn off PCIe access control (ACS), set the IOMMU to pass-through, or set "
         "SUNDOG_P2P=off",
         team.world().peers().name_of(team.pe_of(sender)), findings[sender].gpu,
         team.world().peers().name_of(team.pe_of(receiver)), findings[receiver].gpu);
  }
}

}  // namespace sundog::cuda
