#pragma once

#include <functional>

#include "sundog/rma/segment.h"

namespace sundog::shmem {

class Job;

// What the race checker must hear of a job, besides the calls that it takes over from the faces.
class Observer {
 public:
  // Collective, in this order. Memory may also be added later.
  virtual void admit(Job& job) = 0;
  virtual void watch(Job& job, const rma::SegmentView& memory, bool is_heap) = 0;
  virtual void start(Job& job, const char* init_call) = 0;
  virtual void finish(Job& job) = 0;

  // Calls `meet`, in which all of a team's members wait for each other. If it changes the heap, it
  // is a whole barrier.
  virtual void surround(Job& job, int team, bool changes_heap,
                        const std::function<void()>& meet) = 0;
  virtual void name(const void* block, std::size_t bytes, const char* call) = 0;

 protected:
  ~Observer() = default;
};

// Null unless the program was built with --check.
extern Observer* observer;

}  // namespace sundog::shmem
