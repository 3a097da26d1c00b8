#pragma once

#include <sys/types.h>

#include <vector>

#include "monitor/stall_report.h"

namespace sundog::tools {

// The jobs that any of `processes` belongs to. Only this user's are seen. Where a job has several
// worlds, the largest stands for it.
std::vector<StallReport> find_jobs(const std::vector<pid_t>& processes);

}  // namespace sundog::tools
