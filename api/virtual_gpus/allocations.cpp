#include "api/virtual_gpus/allocations.h"

#include <map>
#include <mutex>

#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

struct Allocations {
  std::mutex mutex;
  std::map<Address, Mapping> mappings;
  std::multimap<Handle, SharedMemory> handles;
};

Allocations& allocations() { return per_process<Allocations>(); }

}  // namespace

void add_mapping(Address start, Mapping mapping) {
  const std::lock_guard lock(allocations().mutex);
  allocations().mappings.insert_or_assign(start, std::move(mapping));
}

void remove_mappings(Address start, std::size_t bytes) {
  auto& [mutex, mappings, handles] = allocations();
  const std::lock_guard lock(mutex);
  mappings.erase(mappings.lower_bound(start), mappings.lower_bound(start + bytes));
}

void remove_mappings_of(Context context) {
  const std::lock_guard lock(allocations().mutex);
  std::erase_if(allocations().mappings,
                [&](const auto& entry) { return entry.second.context == context; });
}

SharedMemory memory_at(Address address) {
  const std::lock_guard lock(allocations().mutex);
  const auto next = allocations().mappings.upper_bound(address);
  if (next == allocations().mappings.begin()) return nullptr;
  const auto& [start, mapping] = *std::prev(next);
  return address - start < mapping.bytes ? mapping.memory : nullptr;
}

void add_handle(Handle handle, SharedMemory memory) {
  const std::lock_guard lock(allocations().mutex);
  allocations().handles.emplace(handle, std::move(memory));
}

void release_handle(Handle handle) {
  const std::lock_guard lock(allocations().mutex);
  allocations().handles.extract(handle);
}

SharedMemory memory_of(Handle handle) {
  const std::lock_guard lock(allocations().mutex);
  const auto found = allocations().handles.find(handle);
  return found != allocations().handles.end() ? found->second : nullptr;
}

}  // namespace sundog::virtual_gpus
