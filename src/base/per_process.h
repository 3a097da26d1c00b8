#pragma once

#include <pthread.h>

namespace sundog {

// The process's one T. It outlives the exit handlers. A forked child starts with a new one, since
// the parent's may be locked, and describes threads that the child does not have.
template <class T>
T& per_process() {
  static T* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new T; });
    return new T;
  }();
  return *instance;
}

}  // namespace sundog
