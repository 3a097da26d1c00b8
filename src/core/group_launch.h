// Starts the collectives and messages of a group: on their streams, or on host threads.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "core/communicator.h"

namespace sundog {

struct Operation {
  const char* name;
  std::shared_ptr<Communicator> communicator;
  Stream stream;  // none if the buffers are in host memory
  std::variant<coll::Call, coll::Message, OneSidedCall> work;
  void* launch_event = nullptr;  // the program's, to be recorded as the call starts
  CallSite site = {};
};

// A face's code for an error, or 0.
using ErrorCode = int;
using Reporter = ErrorCode (*)(const Operation& failed, const std::exception& error) noexcept;

// Those on host buffers are complete on return. Every error is reported, and the first returned.
ErrorCode launch(std::span<const Operation> operations, Reporter report);

// One thread may drive several ranks, which wait for each other: so each task gets a thread. Gives
// the first error.
using Task = std::function<ErrorCode()>;
ErrorCode run_together(const std::vector<Task>& tasks);

}  // namespace sundog
