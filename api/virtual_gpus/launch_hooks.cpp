// Launches, and the kernel nodes of graphs. A grid that would crowd out its peers goes to a green
// context.
#include "api/virtual_gpus/crowding.h"
#include "api/virtual_gpus/green_contexts.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/waiting_kernels.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// `start` launches on the stream that it is given. No green context could hold all of a cooperative
// grid that is so large, and one may refuse a cluster.
template <class Start>
int launch(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
           Start start) {
  const std::optional<int> ordinal = crowding_device(kernel, config, arguments);
  if (!ordinal) return start(config.stream);
  const bool is_per_thread = config.stream == nullptr && contains(next.name(), "_ptsz");
  Stream own = is_per_thread ? from_word<Stream>(kPerThreadStream) : config.stream;
  const bool can_move =
      !contains(next.name(), "Cooperative") && can_run_in_green_context(*ordinal, kernel);
  const std::optional<GreenStream> green =
      can_move ? green_stream_for(*ordinal, own) : std::nullopt;
  if (green && green->fork_from(own)) {
    const int status = start(green->stream);
    green->join(own);
    if (status == kSuccess) return status;
  }
  const int status = start(config.stream);
  if (status == kSuccess) warn_of_hang(*ordinal, config);
  return status;
}

// The driver goes by the node's context for a CUkernel, and by the current one for a CUfunction.
bool passes_in_green_context(const Real& next, const Arguments& words, KernelNode& node) {
  const int ordinal = ordinal_of(current_context());
  Context green = can_run_in_green_context(ordinal, node.either_kernel())
                      ? green_context_for(ordinal)
                      : nullptr;
  if (green == nullptr) return false;
  Context given = std::exchange(node.context, green);
  const int status = in_context(green, [&] { return next.call(words); });
  node.context = given;
  return status == kSuccess;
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

// An instantiated node keeps its context. So a grid that has shrunk since may have to stay in the
// green one, and one that has grown cannot get there.
int pass_kernel_node(const Real& next, const Arguments& words, KernelNode& node) {
  const bool names_context = node.function == nullptr && node.context != nullptr;
  if (names_context && node.context != current_context()) return next.call(words);
  const LaunchConfig config{node.grid, node.block, node.shared_bytes};
  const std::optional<int> ordinal = crowding_device(node.either_kernel(), config, node.arguments);
  forget_kernel(node.either_kernel());  // as the node's arguments may be placeholders
  if (ordinal && passes_in_green_context(next, words, node)) return kSuccess;
  const int status = next.call(words);
  if (status == kSuccess && ordinal) warn_of_hang(*ordinal, config);
  const bool may_have_shrunk = status != kSuccess && !ordinal && contains(next.name(), "Exec") &&
                               waits_for_peers(node.either_kernel(), node.arguments);
  return may_have_shrunk && passes_in_green_context(next, words, node) ? kSuccess : status;
}

int unload_kernels(const Real& next, Arguments words) {
  forget_kernels();
  return next.call(words);
}

}  // namespace sundog::virtual_gpus
