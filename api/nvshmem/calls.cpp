// The host's side of every call in the table.
#include "api/nvshmem/job.h"
#include "nvshmem.h"

using sundog::nvshmem::host_call;

#define SUNDOG_THREAD_CALL(result, symbol, parameters, arguments, ...) \
  result symbol parameters { return static_cast<result>(host_call(#symbol).__VA_ARGS__ arguments); }
#define SUNDOG_STREAM_CALL(result, symbol, parameters, arguments, ...)            \
  result symbol parameters {                                                      \
    return static_cast<result>(host_call(#symbol, stream).__VA_ARGS__ arguments); \
  }
#define SUNDOG_GROUP_CALL SUNDOG_OMIT
#include "sundog/nvshmem/calls.inc"
