// The calls for hardware that ncclCommQueryProperties reports as absent. Programs need the names in
// order to load. The callers' arguments need no declaring, since none is read.
#include "api/nccl/boundary.h"

#define SUNDOG_REFUSED(name, feature)                                                    \
  extern "C" ncclResult_t name() {                                                       \
    const sundog::Error error(sundog::Cause::kUsage,                                     \
                              "Sundog does not have " feature "; use loads and stores"); \
    return sundog::nccl::report(std::nullopt, #name, error);                             \
  }                                                                                      \
  SUNDOG_PROFILED(name)

SUNDOG_REFUSED(ncclGetCftDeviceLeInfo, "fabric transport");
SUNDOG_REFUSED(ncclGetMultimemDeviceLeInfo, "fabric transport");
SUNDOG_REFUSED(ncclGetPeerDeviceLeInfo, "fabric transport");
SUNDOG_REFUSED(ncclGinBarrierCreateRequirement, "GIN");
SUNDOG_REFUSED(ncclGinInboxA2ACreateRequirement, "GIN");
SUNDOG_REFUSED(ncclGinOutboxCreateRequirement, "GIN");
