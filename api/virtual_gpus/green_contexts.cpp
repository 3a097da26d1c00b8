#include "api/virtual_gpus/green_contexts.h"

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

// The one flag that each of these calls is given.
constexpr unsigned kWithDefaultStream = 1;
constexpr unsigned kNonBlocking = 1;
constexpr unsigned kWithoutTiming = 2;

struct GreenContext {
  Context handle = nullptr;
  // A thread's per-thread stream has the same handle as every other's.
  std::map<std::pair<std::thread::id, Stream>, GreenStream> streams;
};

struct GreenContexts {
  std::mutex mutex;
  std::map<int, GreenContext> by_ordinal;
};

// The driver rounds a set's size up, so the largest that gives enough sets is found by trying. Sets
// that can run clusters of blocks come first, but there are few of those.
Resource multiprocessors_of(int ordinal) {
  constexpr int kOfMultiprocessors = 1;
  constexpr unsigned kWithoutClusters = 1;
  const int number = number_of(ordinal);
  const unsigned sharers = job().table.devices_beside(number);
  Resource all{};
  require(real<"cuDeviceGetDevResource">(real_ordinal_of(ordinal), &all, kOfMultiprocessors));
  std::vector<Resource> sets(sharers);
  for (const unsigned flags : {0U, kWithoutClusters}) {
    for (unsigned size = all.multiprocessors / sharers; size > 0; size--) {
      unsigned count = sharers;
      require(real<"cuDevSmResourceSplitByCount">(sets.data(), &count, &all, nullptr, flags, size));
      if (count == sharers) return sets[number / job().table.real_gpus];
    }
  }
  throw Failure{kNotSupported};
}

// This waits for the kernels that the process has running.
Context create_green_context(int ordinal) {
  Resource multiprocessors = multiprocessors_of(ordinal);
  void* description = nullptr;
  Context made = nullptr;
  require(real<"cuDevResourceGenerateDesc">(&description, &multiprocessors, 1));
  require(
      real<"cuGreenCtxCreate">(&made, description, real_ordinal_of(ordinal), kWithDefaultStream));
  return made;
}

}  // namespace

bool GreenStream::follow(Stream own) const {
  return real<"cuEventRecord">(event, own) == kSuccess &&
         real<"cuStreamWaitEvent">(stream, event, 0) == kSuccess;
}

void GreenStream::precede(Stream own) const {
  real<"cuEventRecord">(event, stream);
  real<"cuStreamWaitEvent">(own, event, 0);
}

std::optional<GreenStream> green_stream_for(int ordinal, Stream own) try {
  auto& contexts = per_process<GreenContexts>();
  const std::lock_guard lock(contexts.mutex);
  GreenContext& context = contexts.by_ordinal[ordinal];
  if (context.handle == nullptr) context.handle = create_green_context(ordinal);
  GreenStream& green = context.streams[{std::this_thread::get_id(), own}];
  if (green.stream == nullptr)
    require(real<"cuGreenCtxStreamCreate">(&green.stream, context.handle, kNonBlocking, 0));
  if (green.event == nullptr) require(real<"cuEventCreate">(&green.event, kWithoutTiming));
  return green;
} catch (const Failure&) {
  return std::nullopt;
}

// The reset that follows destroys the events.
void destroy_green_context(int ordinal) {
  auto& contexts = per_process<GreenContexts>();
  const std::lock_guard lock(contexts.mutex);
  const auto entry = contexts.by_ordinal.extract(ordinal);
  if (entry.empty() || entry.mapped().handle == nullptr) return;
  for (const auto& [own, green] : entry.mapped().streams) real<"cuStreamDestroy_v2">(green.stream);
  real<"cuGreenCtxDestroy">(entry.mapped().handle);
}

}  // namespace sundog::virtual_gpus
