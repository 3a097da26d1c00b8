// The line of Python from which a call came, and PyTorch's description of its group.
//
// Python's frames can be read only with the interpreter's lock, and for the thread that is in a
// call to take that could deadlock with the locks of its caller. So the answer comes later, to a
// ticket.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace sundog {

// These return a ticket, or 0 if there will be no answer. A world that has no name may get one.
// For a call that only queues work: Python's main thread looks as soon as it runs again.
std::uint32_t request_python_line(std::uint64_t world);
// For a thread that is in its call for as long as this lives, a new thread looks, once.
struct WaitingThread {
  pthread_t id = pthread_self();
  std::atomic<std::uint32_t> ticket = 0;
};
std::uint32_t request_python_line_of(const std::weak_ptr<WaitingThread>& waiting,
                                     std::uint64_t world);

// "train.py:48", or nothing if it has not come or is thousands of calls old.
std::string find_python_line(std::uint32_t ticket);

}  // namespace sundog
