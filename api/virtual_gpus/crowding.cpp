#include "api/virtual_gpus/crowding.h"

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/partition.h"
#include "api/virtual_gpus/real.h"
#include "api/virtual_gpus/waiting_kernels.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

int attribute_of(int ordinal, Attribute attribute) {
  int value = 0;
  require(real<"cuDeviceGetAttribute">(&value, attribute, real_ordinal_of(ordinal)));
  return value;
}

// Without MPS the contexts take turns, and each has the whole GPU.
bool leaves_room_for_peers(int ordinal, Kernel kernel, const LaunchConfig& config) {
  const int sharers = count_on_gpu_of(ordinal);
  if (sharers == 1 || partition() != nullptr || attribute_of(ordinal, kMpsEnabled) == 0)
    return true;
  const std::uint64_t share = attribute_of(ordinal, kMultiprocessorCount) / sharers;
  if (config.grid.count() <= share) return true;
  int occupancy = 0;
  require(real<"cuOccupancyMaxActiveBlocksPerMultiprocessor">(
      &occupancy, function_of(kernel), config.block.count(), config.shared_bytes));
  return config.grid.count() <= share * occupancy;
}

}  // namespace

std::optional<int> crowding_device(Kernel kernel, const LaunchConfig& config,
                                   void** arguments) try {
  if (is_cpu_target() || !waits_for_peers(kernel, arguments)) return std::nullopt;
  const int ordinal = ordinal_of(current_context());
  return leaves_room_for_peers(ordinal, kernel, config) ? std::nullopt : std::optional(ordinal);
} catch (const Failure&) {
  return std::nullopt;
}

bool can_run_in_green_context(int ordinal, Kernel kernel) {
  return (is_primary(ordinal) && current_context() == context_of(ordinal)) ||
         has_no_variables(kernel);
}

void warn_of_hang(int ordinal, const LaunchConfig& config) {
  static std::atomic<bool> has_warned;
  if (has_warned.exchange(true)) return;
  say(fmt::format(
      "a kernel on device {} may wait for other devices, but its {} blocks leave them no room on "
      "the GPU; if it hangs, launch fewer, start a process for each device, or set {}={}",
      ordinal, config.grid.count(), kPartitionVariable, 100 / count_on_gpu_of(ordinal)));
}

}  // namespace sundog::virtual_gpus
