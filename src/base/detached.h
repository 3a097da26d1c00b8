#pragma once

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"

namespace sundog {

// A new thread inherits this mask, so the program's signal handlers never run on it.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

// Starts a thread that must own all that it touches, so the process may exit under it at any time.
template <class Function, class... Args>
void start_detached(Function function, Args... args) {
  try {
    const SignalsBlocked blocked;
    std::thread(function, std::move(args)...).detach();
  } catch (const std::system_error& error) {
    fail(Cause::kSystem, "cannot start a thread: {}; raise the limit on processes (ulimit -u)",
         error.what());
  }
}

// The same for work that can be done without.
template <class Function, class... Args>
bool try_to_start_detached(Function function, Args... args) {
  try {
    start_detached(function, std::move(args)...);
    return true;
  } catch (const Error& /*no_room*/) {
    return false;
  }
}

}  // namespace sundog
