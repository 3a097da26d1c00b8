#pragma once

#include <string_view>

#include "base/settings.h"
#include "run/run.h"

namespace sundog::tools {

// Reads the value of --hosts. Throws for anything but distinct names or IPv4 addresses.
Words parse_hosts(std::string_view text);

// Has srun, inside a Slurm allocation, or else mpirun start the job. Returns its exit status.
int run_on_hosts(const RunOptions& options, const Settings& settings);

}  // namespace sundog::tools
