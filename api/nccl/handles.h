// The communicators of this process. A handle is a number that is never used twice, so a stale or
// made-up one is an error and not a crash.
#pragma once

#include <memory>

#include "nccl/communicator.h"

namespace sundog::nccl {

ncclComm_t add_handle(std::shared_ptr<Communicator> communicator);

// Throws if the handle names none.
std::shared_ptr<Communicator> find(ncclComm_t handle);

// Ends a handle. Freeing GPU memory waits for all of a process's kernels, and an abort must not
// wait for another communicator's; so with `may_wait` false the freeing is left for later if others
// live.
void retire(ncclComm_t handle, bool may_wait);
// Does nothing unless more than `tolerated` have been left.
void free_retired(std::size_t tolerated = 0);

// For a call on a communicator: body(communicator), with errors reported in its rank's name.
template <class Body>
ncclResult_t with_communicator(const char* call, ncclComm_t handle, Body body) noexcept {
  std::shared_ptr<Communicator> communicator;
  try {
    communicator = find(handle);
    return body(communicator);
  } catch (const std::exception& error) {
    const World* world = communicator ? communicator->world() : nullptr;
    return report(world != nullptr ? std::optional(world->pe()) : std::nullopt, call, error);
  }
}

}  // namespace sundog::nccl
