// What can end a wait although every thread of the job is waiting.
#pragma once

#include <sys/types.h>

#include <functional>

namespace sundog {

// Whether a signal handler of this process is due to run, or a child process can store to its
// shared memory. Children for which `is_pe` holds do not count, as their waits are known.
//
// Handlers for signals that ask a job to end, such as SIGINT and SIGTERM, do not count either. So
// many programs have those that few deadlocks could be reported.
bool expects_outside_event(const std::function<bool(pid_t)>& is_pe);

}  // namespace sundog
