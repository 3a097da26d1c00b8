#include "shmem/start.h"

#include "base/error.h"
#include "base/log.h"
#include "host/host_memory.h"
#include "host/reduce.h"
#include "net/ucx/ucx.h"

namespace sundog::shmem {

World::Options join(bootstrap::Launcher& launcher, const Settings& settings) {
  World::Options options{
      .unique_id = {}, .pe = launcher.rank(), .size = launcher.size(), .settings = settings};
  if (options.size > 1) options.unique_id = bootstrap::share_rendezvous(launcher, settings);
  if (settings.verbose && options.pe == 0) {
    narrate(fmt::format("starting {} PEs; launcher: {}", options.size, launcher.name()));
  }
  return options;
}

std::unique_ptr<World> make_world(World::Options options) {
  const arch::ReduceLoop reduce_loop = host::reduce_loop(options.settings.simd);
  return std::make_unique<World>(
      std::move(options),
      World::Means{std::make_unique<host::HostMemory>(), reduce_loop, ucx::open});
}

}  // namespace sundog::shmem
