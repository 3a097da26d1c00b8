#pragma once

#include "api/nvshmem/job.h"

namespace sundog::nvshmem {

// For a call that has an error code and involves no other PE: says why it fails, and gives the
// code.
inline int refuse(const char* call, std::string_view reason,
                  int code = NVSHMEMX_ERROR_INVALID_VALUE) {
  host_call(call).warn(reason);
  return code;
}

}  // namespace sundog::nvshmem
