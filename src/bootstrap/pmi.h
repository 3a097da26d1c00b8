#pragma once

#include <memory>

#include "bootstrap/connection.h"

namespace sundog::bootstrap {

// Takes over the PMI-1 socket in PMI_FD, as given by Hydra, `srun --mpi=pmi2` and `sundog run`, so
// that programs which this one executes do not inherit it. Null if this process did not inherit it
// either. Says nothing on it before the first broadcast, as the program's MPI may be using it.
std::shared_ptr<Connection> claim_pmi();

}  // namespace sundog::bootstrap
