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
};

ncclResult_t submit(Setup setup);
ncclResult_t submit(Operation operation);

// Passes on the result of a call that may have been in a group. An error spoils the whole group.
ncclResult_t record_group_error(ncclResult_t result);

}  // namespace sundog::nccl
