// The calls of NCCL 2.28 to 2.32 that Sundog lacks. Programs built for those versions need the
// names in order to load. Each says what to use instead, and fails as its type allows.
#include "api/nccl/boundary.h"

namespace {

constexpr const char* kDeviceApi = "NCCL's device API; use the host API, or NVSHMEM's device calls";
constexpr const char* kOneSided = "NCCL's one-sided calls; use ncclSend and ncclRecv, or NVSHMEM";
constexpr const char* kGrowth = "communicators that grow; make a new one with ncclCommInitRank";
constexpr const char* kSuspension =
    "NCCL's memory management; destroy a communicator to free its memory";
constexpr const char* kParameters = "NCCL's parameter API; read the environment instead";

void refuse(const char* call, const char* feature) {
  const sundog::Error error(sundog::Cause::kUsage, std::string("Sundog does not have ") + feature);
  sundog::nccl::report(std::nullopt, call, error);
}

}  // namespace

struct NoTeam {
  int ranks = 0;
  int rank = -1;
  int stride = 0;
};

// The callers' arguments need no declaring, since none is read.
#define SUNDOG_REFUSED_AS(type, result, name, feature) \
  extern "C" type name() {                             \
    refuse(#name, feature);                            \
    return result;                                     \
  }                                                    \
  SUNDOG_PROFILED(name)
#define SUNDOG_REFUSED(...) SUNDOG_REFUSED_AS(ncclResult_t, ncclInvalidUsage, __VA_ARGS__)

SUNDOG_REFUSED(ncclCommQueryProperties, kDeviceApi);
SUNDOG_REFUSED(ncclDevCommCreate, kDeviceApi);
SUNDOG_REFUSED(ncclDevCommDestroy, kDeviceApi);
SUNDOG_REFUSED(ncclGetCftDeviceLeInfo, kDeviceApi);
SUNDOG_REFUSED(ncclGetLsaDevicePointer, kDeviceApi);
SUNDOG_REFUSED(ncclGetLsaMultimemDevicePointer, kDeviceApi);
SUNDOG_REFUSED(ncclGetMultimemDeviceLeInfo, kDeviceApi);
SUNDOG_REFUSED(ncclGetMultimemDevicePointer, kDeviceApi);
SUNDOG_REFUSED(ncclGetPeerDeviceLeInfo, kDeviceApi);
SUNDOG_REFUSED(ncclGetPeerDevicePointer, kDeviceApi);
SUNDOG_REFUSED(ncclGinBarrierCreateRequirement, kDeviceApi);
SUNDOG_REFUSED(ncclGinInboxA2ACreateRequirement, kDeviceApi);
SUNDOG_REFUSED(ncclGinOutboxCreateRequirement, kDeviceApi);
SUNDOG_REFUSED(ncclLLA2ACreateRequirement, kDeviceApi);
SUNDOG_REFUSED(ncclLsaBarrierCreateRequirement, kDeviceApi);
SUNDOG_REFUSED(ncclWinGetUserPtr, kDeviceApi);
SUNDOG_REFUSED_AS(int, -1, ncclLLA2ACalcSlots, kDeviceApi);
SUNDOG_REFUSED_AS(int, -1, ncclTeamRankToLsa, kDeviceApi);
SUNDOG_REFUSED_AS(int, -1, ncclTeamRankToWorld, kDeviceApi);
SUNDOG_REFUSED_AS(NoTeam, {}, ncclTeamCft, kDeviceApi);
SUNDOG_REFUSED_AS(NoTeam, {}, ncclTeamCftMultimem, kDeviceApi);
SUNDOG_REFUSED_AS(NoTeam, {}, ncclTeamLsa, kDeviceApi);
SUNDOG_REFUSED_AS(NoTeam, {}, ncclTeamRail, kDeviceApi);
SUNDOG_REFUSED_AS(NoTeam, {}, ncclTeamWorld, kDeviceApi);

SUNDOG_REFUSED(ncclPutSignal, kOneSided);
SUNDOG_REFUSED(ncclSignal, kOneSided);
SUNDOG_REFUSED(ncclWaitSignal, kOneSided);

SUNDOG_REFUSED(ncclCommGetUniqueId, kGrowth);
SUNDOG_REFUSED(ncclCommGrow, kGrowth);

SUNDOG_REFUSED(ncclCommMemStats, kSuspension);
SUNDOG_REFUSED(ncclCommResume, kSuspension);
SUNDOG_REFUSED(ncclCommSuspend, kSuspension);

SUNDOG_REFUSED(ncclParamBind, kParameters);
SUNDOG_REFUSED(ncclParamGet, kParameters);
SUNDOG_REFUSED(ncclParamGetAllParameterKeys, kParameters);
SUNDOG_REFUSED(ncclParamGetI16, kParameters);
SUNDOG_REFUSED(ncclParamGetI32, kParameters);
SUNDOG_REFUSED(ncclParamGetI64, kParameters);
SUNDOG_REFUSED(ncclParamGetI8, kParameters);
SUNDOG_REFUSED(ncclParamGetParameter, kParameters);
SUNDOG_REFUSED(ncclParamGetStr, kParameters);
SUNDOG_REFUSED(ncclParamGetU16, kParameters);
SUNDOG_REFUSED(ncclParamGetU32, kParameters);
SUNDOG_REFUSED(ncclParamGetU64, kParameters);
SUNDOG_REFUSED(ncclParamGetU8, kParameters);
SUNDOG_REFUSED_AS(void, void(), ncclParamDumpAll, kParameters);
