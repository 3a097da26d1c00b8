// The calls that all of a process's communicators have queued on one GPU, and that may be waiting
// for peers. A communicator is known by the event that follows its latest call.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "cuda/driver.h"

namespace sundog::cuda {

// The context must be current.
class CallsInFlight {
 public:
  void add(const OwnEvent& latest);
  void remove(const OwnEvent& latest);

  // Before a call is queued on `stream`. Each communicator may have a block waiting, and enough of
  // those would fill the GPU. So beyond `most` of them, the call first waits for the latest
  // collective of another: every rank has made that one first, if the program keeps NCCL's rule.
  void admit(const OwnEvent& latest, bool has_messages, std::size_t most, CUstream stream);

  bool are_complete() const;

  // The driver may queue a graph's branches behind each other, in another order on each rank. So a
  // captured call follows all that the capture has, of any communicator. `latest` is as above, but
  // is recorded in the capture, and must be forgotten before it goes.
  void follow_captured(cuuint64_t capture, const OwnEvent& latest, CUstream stream);
  void forget_captured(const OwnEvent& latest);

 private:
  struct Communicator {
    const OwnEvent* latest;
    bool is_counted = false;
    bool has_messages = false;  // which a peer may answer only after later calls
  };

  mutable std::mutex mutex_;
  std::list<Communicator> all_;  // the latest to be admitted comes first
  std::size_t counted_ = 0;
  std::map<const OwnEvent*, cuuint64_t> captured_;
};

}  // namespace sundog::cuda
