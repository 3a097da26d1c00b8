#include "api/virtual_gpus/pools.h"

#include <map>
#include <mutex>

#include "api/virtual_gpus/hooks.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

struct Pools {
  std::mutex mutex;
  std::map<void*, Pool> by_handle;
};

// Every call that gives a pool to allocate from does this, so a reused handle keeps no old record.
void note_pool(void* handle, const Pool& pool) {
  const std::lock_guard lock(per_process<Pools>().mutex);
  per_process<Pools>().by_handle[handle] = pool;
}

bool is_gpu_memory(const Location& location, int type) {
  return location.type == Location::kDevice && type != PoolProperties::kManaged;
}

}  // namespace

Pool pool_of(void* handle) {
  const std::lock_guard lock(per_process<Pools>().mutex);
  const auto found = per_process<Pools>().by_handle.find(handle);
  return found != per_process<Pools>().by_handle.end() ? found->second : Pool{};
}

int create_pool(const Real& next, Arguments words) {
  require(with_pointer_to<PoolProperties, 1>(next, words));
  const PoolProperties& asked = *from_word<const PoolProperties*>(words[1]);
  const bool names_a_device = asked.location.type == Location::kDevice;
  note_pool(*from_word<void**>(words[0]),
            {names_a_device ? std::optional(asked.location.id) : std::nullopt,
             is_gpu_memory(asked.location, asked.type)});
  return kSuccess;
}

int get_pool_of_device(const Real& next, Arguments words) {
  require(with_ordinal<1>(next, words));
  note_pool(*from_word<void**>(words[0]), {});
  return kSuccess;
}

int get_pool_at(const Real& next, Arguments words) {
  require(with_pointer_to<Location, 1>(next, words));
  const Location& asked = *from_word<const Location*>(words[1]);
  note_pool(*from_word<void**>(words[0]),
            {std::nullopt, is_gpu_memory(asked, from_word<int>(words[2]))});
  return kSuccess;
}

}  // namespace sundog::virtual_gpus
