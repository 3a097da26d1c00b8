// Launches, and the kernel nodes of graphs. A grid that would crowd out its peers is confined.
#include "api/virtual_gpus/grids/affinity_contexts.h"
#include "api/virtual_gpus/grids/crowding.h"
#include "api/virtual_gpus/grids/green_contexts.h"
#include "api/virtual_gpus/grids/preloaded_kernels.h"
#include "api/virtual_gpus/grids/side_streams.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/hooks.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

constinit std::atomic<bool> has_confined = false;

struct Refusal {
  int status;
  std::string reason;
};

// Gives `use` each way of confining the kernel, until it returns success. Several contexts with an
// affinity could take all the multiprocessors of a green set. So once any device of the job needs
// such a context, a green one is only the last resort. The driver's first error is the one to tell.
template <class Use>
std::optional<Refusal> confine(int ordinal, Kernel kernel, Use use) {
  std::array ways{in_green_context, in_affinity_context};
  if (has_any_second_context()) std::ranges::reverse(ways);
  std::optional<Refusal> refusal;
  for (const auto way : ways) {
    if (way == in_green_context && !can_run_in_green_context(ordinal, kernel)) continue;
    try {
      require(use(way(ordinal, kernel)));
      has_confined = true;
      return std::nullopt;
    } catch (const Failure& failure) {
      if (refusal && refusal->status != kNotSupported) continue;
      refusal = {failure.status, fmt::format("the driver gives error {}", failure.status)};
    } catch (const NotConfined& cause) {
      if (!refusal) refusal = {kNotSupported, cause.reason};
    }
  }
  return refusal;
}

void do_nothing(void* /*unused*/) {}

// The driver flushes what kernels have printed before it calls a host function.
template <class Start>
int launch_confined(const Confined& confined, Stream original, Start start) {
  const SideStream side(confined.context, original);
  return in_context(confined.context, [&] {
    for (const Confined::Constant& each : confined.constants)
      require(real<"cuMemcpyDtoDAsync_v2">(each.copy, each.original, each.bytes, side.get()));
    require(start(confined.kernel, side.get()));
    if (confined.prints) real<"cuLaunchHostFunc">(side.get(), &do_nothing, nullptr);
    return kSuccess;
  });
}

// `start` launches the kernel that it is given, on the stream that it is given.
template <class Start>
int launch(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
           Start start) {
  const std::optional<WaitingGrid> grid = as_waiting_grid(kernel, config, arguments);
  if (grid && grid->is_known && has_any_second_context()) note_preloaded(function_of(kernel));
  if (!grid || !grid->crowds()) return start(kernel, config.stream);
  const bool is_per_thread = config.stream == nullptr && contains(next.name(), "_ptsz");
  Stream original = is_per_thread ? from_word<Stream>(kPerThreadStream) : config.stream;
  const std::optional<Refusal> refusal =
      config.is_cooperative() ? Refusal{kCooperativeLaunchTooLarge, "it is cooperative"}
                              : confine(grid->ordinal, kernel, [&](const Confined& confined) {
                                  return launch_confined(confined, original, start);
                                });
  if (!refusal) return kSuccess;
  if (!grid->is_known) return start(kernel, config.stream);
  grid->explain_refusal(refusal->reason);
  return refusal->status;
}

// The driver goes by the node's context for a CUkernel, and by the current one for a CUfunction.
int pass_confined(const Real& next, const Arguments& words, KernelNode& node,
                  const Confined& confined) {
  if (confined.prints || !confined.constants.empty())
    throw NotConfined{"it is a graph's node, and its file has printf or __constant__ variables"};
  const KernelNode given = node;
  node.context = confined.context;
  if (confined.kernel != given.either_kernel()) node.function = confined.kernel;
  const int status = in_context(confined.context, [&] { return next.call(words); });
  node = given;
  return status;
}

}  // namespace

int launch_configured(const Real& next, const LaunchConfig* config, Kernel kernel, void** arguments,
                      void** extra) {
  if (config == nullptr) return next(config, kernel, arguments, extra);
  return launch(next, kernel, *config, arguments, [&](Kernel started, Stream stream) {
    LaunchConfig moved = *config;
    moved.stream = stream;
    return next(&moved, started, arguments, extra);
  });
}

int launch_plainly(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
                   void** extra) {
  const auto start = reinterpret_cast<PlainLaunch*>(reinterpret_cast<void*>(next.function()));
  if (start == nullptr) return kNotFound;
  return launch(next, kernel, config, arguments, [&](Kernel started, Stream stream) {
    return start(started, config.grid.x, config.grid.y, config.grid.z, config.block.x,
                 config.block.y, config.block.z, config.shared_bytes, stream, arguments, extra);
  });
}

// An instantiated node keeps its context. So a grid that has shrunk since may have to stay
// confined, and one that has grown cannot become so. Small nodes are not confined in advance, since
// some graphs take only one context.
int pass_kernel_node(const Real& next, const Arguments& words, KernelNode& node) {
  const bool names_context = node.function == nullptr && node.context != nullptr;
  if (names_context && node.context != current_context()) return next.call(words);
  const bool is_instantiated = contains(next.name(), "Exec");
  const LaunchConfig config{node.grid, node.block, node.shared_bytes};
  const std::optional<WaitingGrid> grid =
      as_waiting_grid(node.either_kernel(), config, node.arguments);
  forget_kernel(node.either_kernel());  // as the node's arguments may be placeholders
  if (!grid) return next.call(words);
  if (!grid->crowds()) {
    const int status = next.call(words);
    if (status == kSuccess || !is_instantiated) return status;
  }
  const std::optional<Refusal> refusal =
      confine(grid->ordinal, node.either_kernel(),
              [&](const Confined& confined) { return pass_confined(next, words, node, confined); });
  if (!refusal) return kSuccess;
  if (!grid->is_known || !grid->crowds()) return next.call(words);
  grid->explain_refusal(is_instantiated && refusal->status == kInvalidValue
                            ? "its graph was instantiated with a smaller grid or other arguments, "
                              "and would have to be instantiated again"
                            : refusal->reason);
  return refusal->status;
}

int instantiate_graph(const Real& next, Arguments words) {
  const int status = next.call(words);
  if (status == kInvalidValue && has_confined) {
    warn_once(
        "a graph cannot be instantiated. If it has a conditional node or is for launch from a "
        "kernel, the cause may be a large grid in it that waits for other devices, and so runs in "
        "a context of its own. Launch fewer blocks, or set SUNDOG_MPS=off");
  }
  return status;
}

}  // namespace sundog::virtual_gpus
