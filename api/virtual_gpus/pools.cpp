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

// Every call that hands out a pool does this, so a handle that is reused keeps no old record.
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
  const bool is_charged = is_gpu_memory(asked.location, asked.type);
  note_pool(*from_word<void**>(words[0]),
            {is_charged ? std::optional(asked.location.id) : std::nullopt, is_charged});
  return kSuccess;
}

int get_pool_of_device(const Real& next, void** pool, int ordinal) {
  require(next(pool, real_ordinal_of(ordinal)));
  note_pool(*pool, {});
  return kSuccess;
}

int get_pool_at(const Real& next, void** pool, const Location* location, int type) {
  if (location == nullptr) return next(pool, location, type);
  const Location on_gpu = real_location_of(*location);
  require(next(pool, &on_gpu, type));
  note_pool(*pool, {std::nullopt, is_gpu_memory(*location, type)});
  return kSuccess;
}

}  // namespace sundog::virtual_gpus
