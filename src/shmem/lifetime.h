// A face's job lasts from its first init to the finalize that matches that one.
#pragma once

#include <utility>

#include "shmem/host_call.h"
#include "shmem/observer.h"

namespace sundog::shmem {

template <class FaceJob>
inline int unmatched_inits = 0;

// `make` returns a unique_ptr to the job. No static owns it, whose destructor would take the heap
// from under an exit handler.
template <class FaceJob, class Make>
void start_job(FaceJob*& job, const char* call, Make make) noexcept {
  if (unmatched_inits<FaceJob> ++ > 0) {
    return HostCall(FaceJob::kFace, job, call, nullptr).with_job([](Job& running) {
      running.place_heap(false);
    });
  }
  try {
    const CallScope scope({call});
    job = make().release();
    if (observer != nullptr) observer->start(*job, FaceJob::kFace);
  } catch (const std::exception& error) {
    end_with_error(nullptr, call, error);
  }
}

// Returns whether this call ended the job.
template <class FaceJob>
bool stop_job(FaceJob*& job, const char* call) noexcept {
  if (job == nullptr) return false;  // as when an exit handler follows the program's own call
  if (--(unmatched_inits<FaceJob>) != 0) return false;
  HostCall(FaceJob::kFace, job, call, nullptr).with_job([](Job& running) { running.finish(); });
  const FaceJob* const finished = std::exchange(job, nullptr);
  const Gpu* gpu = finished->world().gpu();
  if (gpu == nullptr || gpu->is_alive()) delete finished;
  return true;
}

}  // namespace sundog::shmem
