#pragma once

#include "bench/plan.h"
#include "run/run.h"

namespace sundog::tools {

// `sundog bench`. `job` says where the PEs go; if it has none, the machine decides how many.
// Returns the exit status.
int benchmark(const bench::Request& request, RunOptions job);

}  // namespace sundog::tools
