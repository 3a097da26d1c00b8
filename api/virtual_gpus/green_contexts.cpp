#include "api/virtual_gpus/green_contexts.h"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "api/virtual_gpus/table_file.h"
#include "base/log.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

// The flags for a new green context, stream and event.
constexpr unsigned kWithDefaultStream = 1;
constexpr unsigned kNonBlocking = 1;
constexpr unsigned kWithoutTiming = 2;

struct GreenContext {
  std::optional<int> set;  // which outlasts a reset
  int ordinal = 0;         // of the one device that it serves
  Context handle = nullptr;
  Context as_context = nullptr;
  // A thread's per-thread stream has the same handle as every other's.
  std::map<std::pair<std::thread::id, Stream>, GreenStream> streams;
};

struct GreenContexts {
  std::mutex mutex;
  std::map<int, GreenContext> by_real_ordinal;
};

// A set goes to a process and not to its device, since ranks may all have chosen device 0. If none
// is free, the first is likely to be that of an idle parent.
int take_set(int number) {
  const VirtualGpuTable& table = job().table;
  const TableFile file;
  for (int set = 0; set < table.devices_on_gpu_of(number); set++) {
    if (!file.try_lock(kFirstSetByte + set * table.real_gpus + table.real_gpu_of(number))) continue;
    file.keep_locks();
    return set;
  }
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
  DeviceResource multiprocessors = multiprocessors_of(ordinal, set);
  void* description = nullptr;
  Context made = nullptr;
  require(real<"cuDevResourceGenerateDesc">(&description, &multiprocessors, 1));
  require(
      real<"cuGreenCtxCreate">(&made, description, real_ordinal_of(ordinal), kWithDefaultStream));
  return made;
}

// The caller holds the mutex.
GreenContext& green_context_of(GreenContexts& all, int ordinal) {
  GreenContext& green = all.by_real_ordinal[real_ordinal_of(ordinal)];
  if (!green.set) green.set = take_set(number_of(ordinal));
  if (green.handle == nullptr) {
    green.handle = create_green_context(ordinal, *green.set);
    require(real<"cuCtxFromGreenCtx">(&green.as_context, green.handle));
    green.ordinal = ordinal;
  }
  if (green.ordinal != ordinal) throw Failure{kNotSupported};
  return green;
}

}  // namespace

bool GreenStream::fork_from(Stream own) const {
  Event of_own_context = nullptr;
  if (real<"cuEventCreate">(&of_own_context, kWithoutTiming) != kSuccess) return false;
  const bool follows = real<"cuEventRecord">(of_own_context, own) == kSuccess &&
                       real<"cuStreamWaitEvent">(stream, of_own_context, 0) == kSuccess;
  real<"cuEventDestroy_v2">(of_own_context);
  return follows;
}

void GreenStream::join(Stream own) const {
  real<"cuEventRecord">(event, stream);
  real<"cuStreamWaitEvent">(own, event, 0);
}

Context green_context_for(int ordinal) try {
  auto& all = per_process<GreenContexts>();
  const std::lock_guard lock(all.mutex);
  return green_context_of(all, ordinal).as_context;
} catch (const Failure&) {
  return nullptr;
}

std::optional<GreenStream> green_stream_for(int ordinal, Stream own) try {
  auto& all = per_process<GreenContexts>();
  const std::lock_guard lock(all.mutex);
  GreenContext& context = green_context_of(all, ordinal);
  GreenStream& green = context.streams[{std::this_thread::get_id(), own}];
  if (green.stream == nullptr)
    require(real<"cuGreenCtxStreamCreate">(&green.stream, context.handle, kNonBlocking, 0));
  if (green.event == nullptr) {
    require(in_context(context.as_context,
                       [&] { return real<"cuEventCreate">(&green.event, kWithoutTiming); }));
  }
  return green;
} catch (const Failure&) {
  return std::nullopt;
}

void destroy_green_context(int real_ordinal) {
  auto& all = per_process<GreenContexts>();
  const std::lock_guard lock(all.mutex);
  GreenContext& context = all.by_real_ordinal[real_ordinal];
  for (const auto& [own, green] : context.streams) {
    real<"cuStreamDestroy_v2">(green.stream);
    real<"cuEventDestroy_v2">(green.event);
  }
  if (context.handle != nullptr) real<"cuGreenCtxDestroy">(context.handle);
  context = {context.set, 0, nullptr, nullptr, {}};
}

}  // namespace sundog::virtual_gpus
