// The line of Python from which a call came, and PyTorch's description of its group.
//
// Python's frames can be read only with the interpreter's lock, and for the thread that is in a
// call to take that could deadlock with the locks of its caller. So the answer comes later, to a
// ticket.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <string>

namespace sundog {

// These return a ticket, or 0 if there will be no answer. A world that has no name may get one.
// For a call that only queues work: Python looks as it returns, but only on the main thread.
std::uint32_t request_python_line(std::uint64_t world);
// For a thread that stays in its call: a new thread looks.
std::uint32_t request_python_line_of(pthread_t thread, std::uint64_t world);

// "train.py:48", or nothing if it has not come or is thousands of calls old.
std::string find_python_line(std::uint32_t ticket);

}  // namespace sundog
