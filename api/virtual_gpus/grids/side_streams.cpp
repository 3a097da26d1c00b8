#include "api/virtual_gpus/grids/side_streams.h"

#include <map>
#include <mutex>
#include <thread>

#include "api/virtual_gpus/contexts.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

// The flags for a new stream and event.
constexpr unsigned kNonBlocking = 1;
constexpr unsigned kWithoutTiming = 2;

struct SideStreams {
  // A thread's per-thread stream has the same handle as every other's.
  using ByOriginal = std::map<std::pair<std::thread::id, Stream>, std::pair<Stream, Event>>;

  std::mutex mutex;
  std::map<Context, ByOriginal> by_context;
};

std::pair<Stream, Event> stream_and_event_in(Context context, Stream original) {
  auto& all = per_process<SideStreams>();
  const std::lock_guard lock(all.mutex);
  std::pair<Stream, Event>& side = all.by_context[context][{std::this_thread::get_id(), original}];
  if (side.first == nullptr)
    require(in_context(context, [&] { return real<"cuStreamCreate">(&side.first, kNonBlocking); }));
  if (side.second == nullptr) {
    require(
        in_context(context, [&] { return real<"cuEventCreate">(&side.second, kWithoutTiming); }));
  }
  return side;
}

}  // namespace

// An event can be recorded only in its own context.
SideStream::SideStream(Context context, Stream original) : original_(original) {
  std::tie(stream_, event_) = stream_and_event_in(context, original);
  Event so_far = nullptr;
  require(real<"cuEventCreate">(&so_far, kWithoutTiming));
  int status = real<"cuEventRecord">(so_far, original);
  if (status == kSuccess) status = real<"cuStreamWaitEvent">(stream_, so_far, 0);
  real<"cuEventDestroy_v2">(so_far);
  require(status);
}

SideStream::~SideStream() {
  real<"cuEventRecord">(event_, stream_);
  real<"cuStreamWaitEvent">(original_, event_, 0);
}

void destroy_side_streams_in(Context context) {
  auto& all = per_process<SideStreams>();
  const std::lock_guard lock(all.mutex);
  for (const auto& [original, side] : all.by_context[context]) {
    real<"cuStreamDestroy_v2">(side.first);
    real<"cuEventDestroy_v2">(side.second);
  }
  all.by_context.erase(context);
}

}  // namespace sundog::virtual_gpus
