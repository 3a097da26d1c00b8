// The checks of this machine, by the file that has them.
#pragma once

#include "doctor/finding.h"
#include "doctor/machine.h"

namespace sundog::tools::doctor {

// gpus.cpp
Finding check_gpus(Machine& machine);
Finding check_driver(Machine& machine);
Finding check_peer_access(Machine& machine);
Finding check_mps(Machine& machine);

// toolchain.cpp
Finding check_toolkit(Machine& machine);
Finding check_driver_toolkit(Machine& machine);
Finding check_compiler(Machine& machine);
Finding check_architectures(Machine& machine);

// libraries.cpp
Finding check_nccl(Machine& machine);
Finding check_driver_nccl(Machine& machine);
Finding check_nvshmem(Machine& machine);

// pytorch.cpp
Finding check_pytorch(Machine& machine);

// cluster.cpp
Finding check_mpi(Machine& machine);
Finding check_slurm(Machine& machine);
Finding check_ucx(Machine& machine);
Finding check_rdma(Machine& machine);

// surroundings.cpp
Finding check_paths(Machine& machine);
Finding check_settings(Machine& machine);
Finding check_limits(Machine& machine);

// trial.cpp
Finding check_job(Machine& machine);

}  // namespace sundog::tools::doctor
