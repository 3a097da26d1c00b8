#pragma once

#include <sys/types.h>

#include <vector>

#include "base/situation.h"

namespace sundog::tools {

// The jobs that any of `processes` belongs to. Only this user's are seen. Where a job has several
// worlds, the largest stands for it.
std::vector<Situation> find_jobs(const std::vector<pid_t>& processes);

}  // namespace sundog::tools
