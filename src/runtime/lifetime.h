// A face's job lasts from its first init to the finalize that matches that one.
#pragma once

#include <utility>

#include "runtime/host_caller.h"

namespace sundog::runtime {

template <class FaceJob>
inline int unmatched_inits = 0;

// `make` returns a new job. No static owns it, whose destructor would take the heap from under an
// exit handler.
template <class FaceJob, class Make>
void start_job(FaceJob*& job, const char* call, Make make) noexcept {
  if (unmatched_inits<FaceJob> ++ > 0) {
    return HostCaller(job, call).with_job([](Job& running) { running.settle(false); });
  }
  try {
    job = make();
  } catch (const std::exception& error) {
    end_with_error(nullptr, call, error);
  }
}

template <class FaceJob>
void stop_job(FaceJob*& job, const char* call) noexcept {
  HostCaller(job, call).with_job([&](Job& running) {
    if (--unmatched_inits < FaceJob >> 0) return;
    running.finish();
    delete std::exchange(job, nullptr);
  });
}

}  // namespace sundog::runtime
