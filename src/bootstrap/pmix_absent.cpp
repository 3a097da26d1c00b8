#include "base/error.h"
#include "bootstrap/pmix.h"

namespace sundog::bootstrap {

std::shared_ptr<Connection> connect_pmix() {
  fail(Cause::kSystem,
       "the launcher speaks PMIx, but Sundog was built without it; install its headers "
       "(libpmix-dev) and rebuild, call MPI_Init first, or use `sundog run` or `srun --mpi=pmi2`");
}

}  // namespace sundog::bootstrap
