// Starts the collectives and messages of a group: on their streams, or on host threads.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "api/nccl/communicator.h"

namespace sundog::nccl {

struct Operation {
  const char* name;
  std::shared_ptr<Communicator> communicator;
  Stream stream;  // none if the buffers are in host memory
  std::variant<coll::Call, coll::Message> work;
  void* launch_event = nullptr;  // the program's, to be recorded as the call starts
};

// Those on host buffers are complete on return.
ncclResult_t launch(std::span<const Operation> operations);

// One thread may drive several ranks, which wait for each other: so each task gets a thread. Gives
// the first error.
using Task = std::function<ncclResult_t()>;
ncclResult_t run_together(const std::vector<Task>& tasks);

}  // namespace sundog::nccl
