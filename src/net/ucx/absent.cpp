#include "bootstrap/node.h"
#include "net/ucx/ucx.h"

namespace sundog::ucx {

std::unique_ptr<Network> open(const Network::Options& /*options*/, const arch::Cpu& /*cpu*/,
                              Network::LocalMemory& /*local_memory*/) {
  fail(Cause::kSystem,
       "Sundog on {} was built without UCX; install its headers (libucx-dev, 1.13 or later) and "
       "rebuild",
       bootstrap::this_node().name());
}

bool is_in_use() { return false; }

}  // namespace sundog::ucx
