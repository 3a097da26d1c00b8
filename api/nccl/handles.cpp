#include "api/nccl/handles.h"

#include <unistd.h>

#include <future>
#include <unordered_map>

#include "base/detached.h"

namespace sundog::nccl {
namespace {

// Waiting kernels see an abort within milliseconds, and then fill their destinations.
constexpr std::chrono::milliseconds kTimeForKernelsToEnd(200);

struct Entry {
  std::shared_ptr<Comm> communicator;
  pid_t process = getpid();  // a forked child inherits the entry, but is not the rank
};

struct Registry {
  std::mutex mutex;
  std::unordered_map<ncclComm_t, Entry> live;
  std::uintptr_t last_handle = 0x5d06'0000'0000;
};

Registry& registry() {
  static auto* const instance = new Registry;  // outlives exit handlers
  return *instance;
}

// A program that exits without destroying its communicators has left them, and has not died.
[[gnu::destructor]] void leave_all_at_exit() {
  const std::unique_lock lock(registry().mutex, std::try_to_lock);
  if (!lock) return;
  for (const auto& [handle, entry] : registry().live) {
    World* world = entry.communicator->world();
    if (world != nullptr && entry.process == getpid()) world->monitor().leave_at_exit();
  }
}

std::shared_ptr<Comm> remove_handle(ncclComm_t handle) {
  const std::lock_guard lock(registry().mutex);
  auto node = registry().live.extract(handle);
  return node ? std::move(node.mapped().communicator) : nullptr;
}

}  // namespace

ncclComm_t add_handle(std::shared_ptr<Comm> communicator) {
  exit_status();  // from now on it is known
  const std::lock_guard lock(registry().mutex);
  auto* const handle =
      reinterpret_cast<ncclComm_t>(registry().last_handle += alignof(std::max_align_t));
  registry().live.emplace(handle, Entry{std::move(communicator)});
  return handle;
}

std::shared_ptr<Comm> find(ncclComm_t handle) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().live.find(handle);
  if (found != registry().live.end()) return found->second.communicator;
  fail(Cause::kArgument,
       "{} is not a communicator, or has been destroyed; pass one that an init, a split or a "
       "shrink returned",
       static_cast<void*>(handle));
}

void retire(ncclComm_t handle) { remove_handle(handle); }

void retire_aborted(ncclComm_t handle) {
  std::shared_ptr<Comm> communicator = remove_handle(handle);
  if (communicator == nullptr || communicator->order() == nullptr) return;
  const std::uint64_t own = communicator->world()->id();
  std::packaged_task<void()> release([last = std::move(communicator)]() mutable { last.reset(); });
  const std::future<void> released = release.get_future();
  start_detached([](std::packaged_task<void()> task) { task(); }, std::move(release));
  while (released.wait_for(kTimeForKernelsToEnd) == std::future_status::timeout &&
         !Watchdog::sees_gpu_wait_outside(own)) {
  }
}

}  // namespace sundog::nccl
