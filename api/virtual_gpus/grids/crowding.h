// A grid that waits for other devices' grids must leave them room on the GPU, or they never start.
// It crowds them out if they would not all fit. Each then has to be confined to its share of the
// multiprocessors. Blocks start in the order of their numbers, and so those that wait for each
// other come to run together.
#pragma once

#include <optional>
#include <string_view>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

struct WaitingGrid {
  int ordinal;
  bool is_known;  // to wait; if not, it only could, and is never refused
  std::uint64_t blocks;
  unsigned occupancy;             // so many blocks are sure to fit one multiprocessor
  std::uint64_t multiprocessors;  // of the device's share

  std::uint64_t room() const { return multiprocessors * occupancy; }
  bool crowds() const { return blocks > room(); }
  // For one that crowds and cannot be confined. No stall report would see it hang.
  void explain_refusal(std::string_view reason) const;
};

// Nothing unless the kernel may wait for other devices, and competes with theirs for room. Nor
// after an error, so that the launch gives the driver's own.
std::optional<WaitingGrid> as_waiting_grid(Kernel kernel, const LaunchConfig& config,
                                           void** arguments);

}  // namespace sundog::virtual_gpus
