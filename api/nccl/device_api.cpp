// The host side of the device API that came with NCCL 2.28. Programs built for that version need
// these names in order to load. Each says that it is not supported, and fails as its type allows.
#include "nccl/boundary.h"

namespace {

ncclResult_t refuse(const char* call) {
  const sundog::Error error(
      sundog::Cause::kUsage,
      "Sundog does not have NCCL's device API; use the host API, or NVSHMEM's device calls");
  return sundog::nccl::report(std::nullopt, call, error);
}

}  // namespace

struct NoTeam {
  int ranks = 0;
  int rank = -1;
  int stride = 0;
};

// The callers' arguments need no declaring, since none is read.
#define SUNDOG_REFUSED(type, name, result) \
  extern "C" type name() {                 \
    refuse(#name);                         \
    return result;                         \
  }                                        \
  SUNDOG_PROFILED(name)

SUNDOG_REFUSED(ncclResult_t, ncclDevCommCreate, ncclInvalidUsage);
SUNDOG_REFUSED(ncclResult_t, ncclDevCommDestroy, ncclInvalidUsage);
SUNDOG_REFUSED(ncclResult_t, ncclGinBarrierCreateRequirement, ncclInvalidUsage);
SUNDOG_REFUSED(ncclResult_t, ncclLLA2ACreateRequirement, ncclInvalidUsage);
SUNDOG_REFUSED(ncclResult_t, ncclLsaBarrierCreateRequirement, ncclInvalidUsage);
SUNDOG_REFUSED(int, ncclLLA2ACalcSlots, -1);
SUNDOG_REFUSED(int, ncclTeamRankToLsa, -1);
SUNDOG_REFUSED(int, ncclTeamRankToWorld, -1);
SUNDOG_REFUSED(NoTeam, ncclTeamLsa, {});
SUNDOG_REFUSED(NoTeam, ncclTeamRail, {});
SUNDOG_REFUSED(NoTeam, ncclTeamWorld, {});
