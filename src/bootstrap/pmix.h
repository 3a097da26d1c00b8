#pragma once

#include <memory>

#include "bootstrap/connection.h"

namespace sundog::bootstrap {

// Connects to the PMIx server that the environment names, as Open MPI and `srun --mpi=pmix` do.
// Throws if it does not answer, if there is no libpmix, or if Sundog was built without its headers.
std::shared_ptr<Connection> connect_pmix();

}  // namespace sundog::bootstrap
