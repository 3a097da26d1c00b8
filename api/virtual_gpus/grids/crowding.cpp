#include "api/virtual_gpus/grids/crowding.h"

#include <utility>

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/grids/partition.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/table_file.h"
#include "base/log.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// Of any of the process's device communicators. A kernel may also find one in memory, where it
// cannot be seen. But each block that waits has a barrier of its own.
constinit std::atomic<unsigned> most_barriers = 0;

struct NotedDevices : std::array<std::atomic<bool>, VirtualGpuTable::kMostDevices> {};

// A cooperative grid cannot be confined, since all of its blocks must run at once. So it is spared
// the room for devices on which no rank has a device communicator.
int count_with_device_comm(int ordinal) {
  const TableFile file;
  const int sharers = count_on_gpu_of(ordinal);
  int count = 0;
  for (int i = 0; i < sharers; i++)
    count += file.is_free(first_device_comm_byte_of(ordinal) + i) ? 0 : 1;
  return count > 0 ? count : sharers;
}

}  // namespace

// Without MPS the contexts take turns, and each has the whole GPU.
std::optional<WaitingGrid> as_waiting_grid(Kernel kernel, const LaunchConfig& config,
                                           void** arguments) try {
  if (is_cpu_target()) return std::nullopt;
  const bool is_known = waits_for_peers(kernel, arguments);
  if (!is_known && config.grid.count() > most_barriers) return std::nullopt;
  const int ordinal = ordinal_of(current_context());
  const int sharers = count_on_gpu_of(ordinal);
  if (sharers == 1 || is_partitioned() || attribute_of_gpu(ordinal, kMpsEnabled) == 0)
    return std::nullopt;
  const std::uint64_t all = attribute_of_gpu(ordinal, kMultiprocessorCount);
  // The blocks of an ordinary kernel may wait for each other, if they fit what the device claims.
  const int shares = is_known ? sharers : job().table.sharers_of(number_of(ordinal));
  WaitingGrid grid{ordinal, is_known, config.grid.count(), 1, all / shares};
  if (!grid.crowds()) return grid;
  require(real<"cuOccupancyMaxActiveBlocksPerMultiprocessor">(
      &grid.occupancy, function_of(kernel), config.block.count(), config.shared_bytes));
  if (grid.occupancy == 0) return std::nullopt;
  if (grid.crowds() && config.is_cooperative())
    grid.multiprocessors = all / count_with_device_comm(ordinal);
  return grid;
} catch (const Failure&) {
  return std::nullopt;
}

void WaitingGrid::explain_refusal(std::string_view reason) const {
  warn_once(fmt::format(
      "a kernel on device {} is refused: it may wait for other devices, and its {} blocks would "
      "leave them no room on the GPU. It cannot be kept to the device's share, as {}. Launch at "
      "most {} blocks, or set SUNDOG_MPS=off, with which the devices take turns",
      ordinal, blocks, reason, room()));
}

extern "C" void sundog_note_device_comm(int ordinal, int barriers) try {
  for (unsigned most = most_barriers; std::cmp_less(most, barriers);)
    most_barriers.compare_exchange_weak(most, barriers);
  search_arguments_for_device_comm();
  if (is_cpu_target() || per_process<NotedDevices>()[ordinal].exchange(true)) return;
  TableFile().claim(first_device_comm_byte_of(ordinal), count_on_gpu_of(ordinal));
} catch (const Failure&) {
  return;
}
static_assert(std::is_same_v<decltype(sundog_note_device_comm), NoteDeviceComm>);

}  // namespace sundog::virtual_gpus
