// Calls wait here from ncclGroupStart to ncclGroupEnd. A call outside a group is a group of one.
#pragma once

#include <functional>
#include <memory>

#include "api/nccl/comm.h"
#include "core/group_launch.h"

namespace sundog::nccl {

// Work that waits for other ranks on the host, and makes or changes communicators.
struct Setup {
  const char* name;
  int rank;
  std::shared_ptr<Comm> made;    // null for a rank that a split leaves out
  std::shared_ptr<Comm> parent;  // null for an init
  std::function<void()> body;
  bool is_change = false;  // of the parent, which then takes calls until the group ends
};

ncclResult_t submit(Setup setup);
ncclResult_t submit(Operation operation, const void* return_address = nullptr);

// A set-up that gives out a new handle, and takes it back if it fails before the call returns.
ncclResult_t submit_new(ncclComm_t& handle, Setup setup);
// One that changes a connected communicator. If that does not block, a refusal is its status until
// the next.
ncclResult_t submit_change(const char* name, const std::shared_ptr<Comm>& communicator,
                           const std::function<void()>& body);

// Passes on the result of a call that may have been in a group. An error spoils the whole group.
ncclResult_t record_group_error(ncclResult_t result);

}  // namespace sundog::nccl
