#pragma once

#include <memory>

#include "bootstrap/launcher.h"

// The MPI library that the program has loaded, if any. Sundog never links one.
namespace sundog::bootstrap {

enum class MpiStage { kUnused, kRunning, kFinalized };

MpiStage mpi_stage();

// The same for an MPI of MPICH's family, which shares PMI_FD with Sundog. Open MPI leaves it alone.
MpiStage mpi_use_of_pmi();

// As mpi_launcher, without comparing MPI's world with the launcher's.
std::shared_ptr<Launcher> mpi_communicator(const void* communicator);

}  // namespace sundog::bootstrap
