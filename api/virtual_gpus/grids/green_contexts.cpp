#include "api/virtual_gpus/grids/green_contexts.h"

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/grids/side_streams.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/real.h"
#include "api/virtual_gpus/table_file.h"
#include "base/log.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

struct GreenContext {
  std::optional<int> set;           // which outlasts a reset
  std::optional<int> ordinal = {};  // of the one device that it serves
  Context handle = nullptr;
  Context as_context = nullptr;
};

struct GreenContexts {
  std::mutex mutex;
  std::map<int, GreenContext> by_real_ordinal;
};

// A set goes to a process and not to its device, since ranks may all have chosen device 0. If none
// is free, the first is likely to be that of an idle parent.
int take_set(int ordinal) {
  if (const auto set = TableFile().claim(first_set_byte_of(ordinal), count_on_gpu_of(ordinal)))
    return *set;
  warn_once(
      "more processes than there are devices have launched large kernels that may wait for each "
      "other; if those hang, give each process a device with --gpus");
  return 0;
}

// The driver rounds a set's size up, so the largest that gives enough sets is found by trying. Sets
// that can run clusters of blocks come first, but there are few of those.
DeviceResource multiprocessors_of(int ordinal, int set) {
  constexpr int kOfMultiprocessors = 1;
  constexpr unsigned kWithoutClusters = 1;
  const unsigned sharers = count_on_gpu_of(ordinal);
  DeviceResource all{};
  require(real<"cuDeviceGetDevResource">(real_ordinal_of(ordinal), &all, kOfMultiprocessors));
  std::vector<DeviceResource> sets(sharers);
  for (const unsigned flags : {0U, kWithoutClusters}) {
    for (unsigned size = all.multiprocessors / sharers; size > 0; size--) {
      unsigned count = sharers;
      require(real<"cuDevSmResourceSplitByCount">(sets.data(), &count, &all, nullptr, flags, size));
      if (count == sharers) return sets[set];
    }
  }
  throw Failure{kNotSupported};
}

// This waits for the kernels that the process has running, as the loading of a kernel does.
Context create_green_context(int ordinal, int set) {
  constexpr unsigned kWithDefaultStream = 1;
  DeviceResource multiprocessors = multiprocessors_of(ordinal, set);
  void* description = nullptr;
  Context made = nullptr;
  require(real<"cuDevResourceGenerateDesc">(&description, &multiprocessors, 1));
  require(
      real<"cuGreenCtxCreate">(&made, description, real_ordinal_of(ordinal), kWithDefaultStream));
  return made;
}

}  // namespace

bool can_run_in_green_context(int ordinal, Kernel kernel) {
  return (is_primary(ordinal) && current_context() == context_of(ordinal)) ||
         has_no_variables(kernel);
}

Confined in_green_context(int ordinal, Kernel kernel) {
  auto& all = per_process<GreenContexts>();
  const std::lock_guard lock(all.mutex);
  GreenContext& green = all.by_real_ordinal[real_ordinal_of(ordinal)];
  if (green.ordinal.value_or(ordinal) != ordinal)
    throw NotConfined{"its process's green context serves another device"};
  green.ordinal = ordinal;
  if (!green.set) green.set = take_set(ordinal);
  if (green.handle == nullptr) green.handle = create_green_context(ordinal, *green.set);
  if (green.as_context == nullptr)
    require(real<"cuCtxFromGreenCtx">(&green.as_context, green.handle));
  return {green.as_context, kernel};
}

void destroy_green_context(int real_ordinal) {
  auto& all = per_process<GreenContexts>();
  const std::lock_guard lock(all.mutex);
  GreenContext& green = all.by_real_ordinal[real_ordinal];
  destroy_side_streams_in(green.as_context);
  if (green.handle != nullptr) real<"cuGreenCtxDestroy">(green.handle);
  green = {green.set};
}

}  // namespace sundog::virtual_gpus
