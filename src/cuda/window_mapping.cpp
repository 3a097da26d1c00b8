// Only whole allocations can be mapped, and a buffer may begin inside one and run on through
// others. So each rank's are mapped where its buffer comes to lie at the start of its slot.
#include "cuda/window_mapping.h"

#include <algorithm>

#include "base/error.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {
namespace {

struct Allocation {
  std::ptrdiff_t start = 0;  // from the buffer's
  std::size_t bytes = 0;
};

// Those that hold the buffer, or none unless all of them can be shared.
std::vector<Allocation> allocations_under(char* buffer, std::size_t bytes) {
  std::vector<Allocation> all;
  for (std::size_t covered = 0; covered < bytes; covered = all.back().start + all.back().bytes) {
    CUdeviceptr start = 0;
    std::size_t size = 0;
    if (driver().cuMemGetAddressRange(&start, &size, device_pointer(buffer + covered)) !=
            CUDA_SUCCESS ||
        !export_allocation(host_pointer(start))) {
      return {};
    }
    all.push_back({host_pointer(start) - buffer, size});
  }
  return all;
}

// How far a rank's allocations reach on either side of its buffer's start.
struct Reach {
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t allocations = 0;
};

// Collective. The most of any rank.
Reach agree_on_reach(const Team& team, const std::vector<Allocation>& own) {
  const std::vector<Reach> reaches =
      team.allgather(own.empty() ? Reach()
                                 : Reach{static_cast<std::size_t>(-own.front().start),
                                         own.back().start + own.back().bytes, own.size()});
  Reach most;
  for (int rank = 0; const Reach& reach : reaches) {
    if (reach.allocations == 0) {
      throw Refusal(fmt::format(
          "other ranks cannot map the buffer of rank {}, or it is shorter than the window; take "
          "it from ncclMemAlloc, or from cuMemCreate with a POSIX handle type",
          rank));
    }
    if (reach.before % Segment::kGranule != reaches[0].before % Segment::kGranule) {
      throw Refusal(fmt::format(
          "the window begins {} bytes into its allocation on rank 0, and {} on rank {}; use the "
          "same offset on every rank",
          reaches[0].before, reach.before, rank));
    }
    most = {std::max(most.before, reach.before), std::max(most.after, reach.after),
            std::max(most.allocations, reach.allocations)};
    rank++;
  }
  return most;
}

class WindowSegment final : public Segment {
 public:
  WindowSegment(std::unique_ptr<AddressRange> range, std::size_t offset, std::size_t stride)
      : Segment(range->start() + offset, stride), range_(std::move(range)) {}

  bool commit(Team& /*team*/, std::size_t /*offset*/, std::size_t /*bytes*/) override {
    return false;
  }

 private:
  std::unique_ptr<AddressRange> range_;
};

}  // namespace

std::unique_ptr<Segment> map_window(const Device& device, Team& team, void* buffer,
                                    std::size_t bytes) {
  const ContextScope scope(device.context());
  char* const start = static_cast<char*>(buffer);
  const std::vector<Allocation> own = allocations_under(start, bytes);
  const Reach reach = agree_on_reach(team, own);

  Team& near = team.p2p_team();
  const std::size_t stride = arch::round_up(reach.before + reach.after, Gpu::kWindowStride);
  auto range = std::make_unique<AddressRange>(device.context(), stride * near.size());
  for (std::size_t i = 0; i < reach.allocations; i++) {
    const std::vector<Allocation> round = near.allgather(i < own.size() ? own[i] : Allocation());
    const auto map = [&](int rank, const Descriptor& memory) {
      if (round[rank].bytes == 0) return;
      range->import(rank * stride + reach.before + round[rank].start, round[rank].bytes, memory,
                    near.world().peers().name_of(near.pe_of(rank)));
    };
    // A rank that has no more passes its last again, which is ignored.
    const Descriptor mine = export_allocation(start + own[std::min(i, own.size() - 1)].start);
    near.exchange_descriptors([&](int /*to*/) -> const Descriptor& { return mine; }, map);
    map(near.rank(), mine);
  }
  return std::make_unique<WindowSegment>(std::move(range), reach.before, stride);
}

}  // namespace sundog::cuda
