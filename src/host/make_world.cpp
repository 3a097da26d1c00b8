#include "host/make_world.h"

#include "host/host_memory.h"
#include "host/reduce.h"
#include "net/transports.h"

namespace sundog::host {

std::unique_ptr<World> make_world(World::Options options) {
  const arch::ReduceLoop loop = reduce_loop(options.settings.simd);
  return std::make_unique<World>(
      std::move(options), World::Backends{std::make_unique<HostMemory>(), loop, open_network});
}

}  // namespace sundog::host
