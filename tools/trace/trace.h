#pragma once

#include "exec/exec.h"

namespace sundog::tools {

// `sundog trace`: as exec(), and then writes the job's calls to `path`. It returns the command's
// exit status, whatever becomes of the trace.
int trace(const ExecOptions& options, const std::string& path);

}  // namespace sundog::tools
