#include "nccl/handles.h"

#include <unistd.h>

#include <unordered_map>
#include <vector>

#include "runtime/ending.h"

namespace sundog::nccl {
namespace {

struct Entry {
  std::shared_ptr<Communicator> communicator;
  pid_t process = getpid();  // a forked child inherits the entry, but is not the rank
};

struct Registry {
  std::mutex mutex;
  std::unordered_map<ncclComm_t, Entry> live;
  std::vector<std::shared_ptr<Communicator>> retired;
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
    if (world != nullptr && entry.process == getpid()) runtime::leave_at_exit(*world);
  }
}

}  // namespace

ncclComm_t add_handle(std::shared_ptr<Communicator> communicator) {
  runtime::watch_exit_status();
  const std::lock_guard lock(registry().mutex);
  auto* const handle =
      reinterpret_cast<ncclComm_t>(registry().last_handle += alignof(std::max_align_t));
  registry().live.emplace(handle, Entry{std::move(communicator)});
  return handle;
}

std::shared_ptr<Communicator> find(ncclComm_t handle) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().live.find(handle);
  if (found != registry().live.end()) return found->second.communicator;
  fail(Cause::kArgument,
       "{} is not a communicator, or has been destroyed; pass one that an init, a split or a "
       "shrink returned",
       static_cast<void*>(handle));
}

void retire(ncclComm_t handle, bool may_wait) {
  {
    const std::lock_guard lock(registry().mutex);
    auto node = registry().live.extract(handle);
    if (node.empty()) return;
    may_wait |= registry().live.empty() || node.mapped().communicator->context() == nullptr;
    registry().retired.push_back(std::move(node.mapped().communicator));
  }
  if (may_wait) free_retired();
}

void free_retired(std::size_t tolerated) {
  std::vector<std::shared_ptr<Communicator>> retired;
  {
    const std::lock_guard lock(registry().mutex);
    if (registry().retired.size() > tolerated) retired.swap(registry().retired);
  }
  for (std::shared_ptr<Communicator>& communicator : retired) {
    const World* world = communicator->world();
    Executor* gpu = world != nullptr ? world->executor() : nullptr;
    if (gpu == nullptr) continue;
    if (!gpu->is_alive()) {
      static auto& beyond_freeing = *new std::vector<std::shared_ptr<Communicator>>;
      const std::lock_guard lock(registry().mutex);
      beyond_freeing.push_back(std::move(communicator));
      continue;
    }
    try {
      gpu->drain();  // its kernels must end before their memory goes
    } catch (const Error&) {
      continue;  // a context that has failed runs none
    }
  }
}

}  // namespace sundog::nccl
