// The communicators of this process. A handle is a number that is never used twice, so a stale or
// made-up one is an error and not a crash.
#pragma once

#include <memory>

#include "api/nccl/comm.h"

namespace sundog::nccl {

ncclComm_t add_handle(std::shared_ptr<Comm> communicator);

// Throws if the handle names none.
std::shared_ptr<Comm> find(ncclComm_t handle);

// These end a handle, and free its communicator once its own calls have ended. Both wait for that.
// But an abort's kernels may be queued behind another communicator's, which the program is going to
// abort next: if one of those is waiting, the second leaves the rest to a thread.
void retire(ncclComm_t handle);
void retire_aborted(ncclComm_t handle);

// For a call on a communicator: body(communicator), with errors reported in its rank's name.
template <class Body>
ncclResult_t with_communicator(const char* call, ncclComm_t handle, Body body) noexcept {
  std::shared_ptr<Comm> communicator;
  try {
    communicator = find(handle);
    return body(communicator);
  } catch (const std::exception& error) {
    const World* world = communicator ? communicator->world() : nullptr;
    return report(world != nullptr ? std::optional(world->pe()) : std::nullopt, call, error);
  }
}

// For a call that only reads the communicator's world.
template <class Answer, class Query>
ncclResult_t query(const char* call, ncclComm_t handle, Answer* answer, Query of) {
  return with_communicator(call, handle, [&](const std::shared_ptr<Comm>& communicator) {
    required(answer, "result") = of(communicator->connected_world());
    return ncclSuccess;
  });
}

}  // namespace sundog::nccl
