// What a world's other PEs learn when this process exits without leaving it first.
#pragma once

#include "monitor/monitor.h"

namespace sundog {

// The status that the process is exiting with, or 0. Only an exit after the first call is seen.
int exit_status();

// Tells the other PEs that this one has left or, if the status is not 0, that it has failed.
void leave_at_exit(Monitor& monitor);

}  // namespace sundog
