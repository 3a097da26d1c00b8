// What the race checker must hear of a job, besides the calls that it takes over from the faces.
#pragma once

#include <functional>

#include "sundog/rma/segment.h"

namespace sundog::shmem {

class Job;

enum class Face : std::uint8_t { kOpenShmem, kNvshmem };

class Observer {
 public:
  // Collective, in this order. Memory may also be added later.
  virtual void admit(Job& job) = 0;
  virtual void watch(Job& job, const rma::SegmentView& memory, bool is_heap) = 0;
  virtual void start(Job& job, Face face) = 0;
  virtual void finish(Job& job) = 0;

  // Calls `synchronize`, in which all of a team's members wait for each other. If it changes the
  // heap, it is a whole barrier.
  virtual void surround(Job& job, int team, bool changes_heap,
                        const std::function<void()>& synchronize) = 0;
  virtual void name(const void* block, std::size_t bytes, const char* call) = 0;

 protected:
  ~Observer() = default;
};

// Null unless the program was built with --check.
extern Observer* observer;

// As surround(), with or without an observer.
template <class Synchronize>
void observed(Job& job, int team, bool changes_heap, Synchronize synchronize) {
  observer != nullptr ? observer->surround(job, team, changes_heap, synchronize) : synchronize();
}

}  // namespace sundog::shmem
