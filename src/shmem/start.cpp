#include "shmem/start.h"

#include "base/error.h"
#include "base/log.h"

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

}  // namespace sundog::shmem
