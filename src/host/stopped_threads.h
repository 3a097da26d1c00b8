// Stops the other threads of this process for a moment.
#pragma once

#include <sys/types.h>

#include "base/descriptor.h"

namespace sundog::host {

// A child process holds the threads as a debugger would, with ptrace. Unlike a signal, that reaches
// a thread which blocks signals, and the kernel restarts the system calls that it interrupts. So a
// thread that slept on a futex looks its address up again.
//
// The caller must block its own signals first. While this lives, it may take no lock that another
// thread could hold, such as those of malloc.
class StoppedThreads {
 public:
  StoppedThreads();
  StoppedThreads(const StoppedThreads&) = delete;
  StoppedThreads& operator=(const StoppedThreads&) = delete;
  ~StoppedThreads();

  // False if there are other threads, and the system or a debugger keeps them from being traced.
  bool are_stopped() const { return are_stopped_; }

 private:
  Descriptor socket_;
  pid_t tracer_ = -1;
  bool are_stopped_ = false;
};

}  // namespace sundog::host
