// Launches. A grid that waits for other devices' grids must leave them room on the GPU, or they
// never start. So if they would not all fit, each runs on multiprocessors of its own. Blocks
// start in the order of their numbers, and so those that wait for each other come to run together.
#include "api/virtual_gpus/green_contexts.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/partition.h"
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

// No stall report sees such a kernel's waits, so the cause is named in advance.
void warn_of_hang(int ordinal, const LaunchConfig& config) {
  static std::atomic<bool> has_warned;
  if (has_warned.exchange(true)) return;
  say(fmt::format(
      "a kernel on device {} may wait for other devices, but its {} blocks leave them no room on "
      "the GPU; if it hangs, launch fewer, start a process for each device, or set {}={}",
      ordinal, config.grid.count(), kPartitionVariable, 100 / count_on_gpu_of(ordinal)));
}

// The current device, if the kernel could keep its peers out. After an error the launch gives the
// driver's own.
std::optional<int> crowding_device(Kernel kernel, const LaunchConfig& config,
                                   void** arguments) try {
  if (is_cpu_target() || !waits_for_peers(kernel, arguments)) return std::nullopt;
  const int ordinal = ordinal_of(current_context());
  return leaves_room_for_peers(ordinal, kernel, config) ? std::nullopt : std::optional(ordinal);
} catch (const Failure&) {
  return std::nullopt;
}

// `start` launches on the stream that it is given. A green context refuses a cooperative grid or a
// cluster that it cannot hold.
template <class Start>
int launch(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
           Start start) {
  const std::optional<int> ordinal = crowding_device(kernel, config, arguments);
  if (!ordinal) return start(config.stream);
  const bool is_per_thread = config.stream == nullptr && contains(next.name(), "_ptsz");
  Stream own = is_per_thread ? from_word<Stream>(kPerThreadStream) : config.stream;
  const std::optional<GreenStream> green = green_stream_for(*ordinal, own);
  if (green && green->fork_from(own)) {
    const int status = start(green->stream);
    green->join(own);
    if (status == kSuccess) return status;
  }
  const int status = start(config.stream);
  if (status == kSuccess) warn_of_hang(*ordinal, config);
  return status;
}

}  // namespace

int launch_configured(const Real& next, const LaunchConfig* config, Kernel kernel, void** arguments,
                      void** extra) {
  if (config == nullptr) return next(config, kernel, arguments, extra);
  return launch(next, kernel, *config, arguments, [&](Stream stream) {
    LaunchConfig moved = *config;
    moved.stream = stream;
    return next(&moved, kernel, arguments, extra);
  });
}

int launch_plainly(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
                   void** extra) {
  const auto start = reinterpret_cast<PlainLaunch*>(reinterpret_cast<void*>(next.function()));
  if (start == nullptr) return kNotFound;
  return launch(next, kernel, config, arguments, [&](Stream stream) {
    return start(kernel, config.grid.x, config.grid.y, config.grid.z, config.block.x,
                 config.block.y, config.block.z, config.shared_bytes, stream, arguments, extra);
  });
}

int unload_kernels(const Real& next, Arguments words) {
  forget_kernels();
  return next.call(words);
}

}  // namespace sundog::virtual_gpus
