/* The types of NCCL's device API, which have NVIDIA's layouts, and its calls for the host. */
#pragma once

#include <stdbool.h>

#include "../../nccl.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ncclTeam {
  int nRanks;
  int rank;
  int stride;
} ncclTeam_t;

/* A resource lies in the device communicator's own window, this many times 128 bytes in. */
typedef uint32_t ncclDevResourceHandle;
typedef ncclDevResourceHandle ncclDevResourceHandle_t;
typedef uint32_t ncclGinSignal_t;
typedef uint32_t ncclGinCounter_t;

typedef struct ncclLsaBarrierHandle {
  ncclDevResourceHandle bufHandle;
  int nBarriers;
} ncclLsaBarrierHandle_t;

typedef struct ncclLLA2AHandle {
  ncclDevResourceHandle bufHandle;
  uint32_t nSlots;
} ncclLLA2AHandle_t;

typedef struct ncclMultimemHandle {
  void* mcBasePtr;
} ncclMultimemHandle_t;

typedef enum {
  NCCL_GIN_CONNECTION_NONE,
  NCCL_GIN_CONNECTION_FULL,
  NCCL_GIN_CONNECTION_RAIL,
  NCCL_GIN_CONNECTION_CUSTOM_STRIDE
} ncclGinConnectionType_t;

typedef enum { NCCL_GIN_TYPE_NONE, NCCL_GIN_TYPE_PROXY = 2, NCCL_GIN_TYPE_GDAKI } ncclGinType_t;

/* What an ncclWindow_t points to, in GPU memory. The ranks that reach each other by loads and
 * stores are an LSA team, and their buffers lie at equal distances. */
struct ncclWindow_vidmem {
  void* winHost;
  char* lsaFlatBase;
  int lsaRank;
  int worldRank;
  uint32_t stride4G; /* that distance, in units of 4 GiB */
  uint32_t reserved[17];
  const int* lsaPeerDelta4G; /* each rank's distance from the base, or INT_MIN */
};

struct ncclDevCommWindowEntry {
  uintptr_t base;
  uintptr_t size;
  ncclWindow_t window;
};

struct ncclDevCommWindowTable {
  struct ncclDevCommWindowEntry entries[32];
  const struct ncclDevCommWindowTable* next;
};

typedef struct ncclDevComm {
  unsigned magic;
  unsigned version;
  int rank;
  int nRanks;
  uint32_t nRanks_rcp32; /* 2^32 divided by that, by which kernels multiply */
  int lsaRank;
  int lsaSize;
  uint32_t lsaSize_rcp32;
  const struct ncclDevCommWindowTable* windowTable;
  ncclWindow_t resourceWindow;
  struct {
    char* lsaFlatBase;
    uint32_t stride4G;
  } resourceWindow_inlined;
  uint32_t reserved1[2];
  ncclMultimemHandle_t lsaMultimem;
  ncclLsaBarrierHandle_t lsaBarrier;
  uint32_t reserved2[16];
  uint32_t ginContextCount;
  int ginConnectionStride;
  int ginContextStride;
  const uint32_t* abortFlag;
  ncclLsaBarrierHandle_t hybridLsaBarrier;
  uint32_t reserved3[16];
} ncclDevComm_t;

typedef struct ncclDevResourceRequirements {
  struct ncclDevResourceRequirements* next;
  size_t bufferSize;
  size_t bufferAlign;
  ncclDevResourceHandle* outBufferHandle;
  int ginSignalCount;
  int ginCounterCount;
  ncclGinSignal_t* outGinSignalStart;
  ncclGinCounter_t* outGinCounterStart;
} ncclDevResourceRequirements_t;

typedef struct ncclTeamRequirements {
  struct ncclTeamRequirements* next;
  ncclTeam_t team;
  bool multimem;
  ncclMultimemHandle_t* outMultimemHandle;
} ncclTeamRequirements_t;

typedef struct ncclDevCommRequirements {
  size_t size;
  unsigned magic;
  unsigned version;
  ncclDevResourceRequirements_t* resourceRequirementsList;
  ncclTeamRequirements_t* teamRequirementsList;
  bool lsaMultimem;
  int barrierCount;
  int lsaBarrierCount;
  int railGinBarrierCount;
  int lsaLLA2ABlockCount;
  int lsaLLA2ASlotCount;
  bool ginForceEnable;
  int ginContextCount;
  int ginSignalCount;
  int ginCounterCount;
  ncclGinConnectionType_t ginConnectionType;
  bool ginExclusiveContexts;
  int ginQueueDepth;
  int ginTrafficClass;
  int worldGinBarrierCount;
  bool ginStrongSignalsRequired;
  bool ginVaSignalsRequired;
  int ginCustomStride;
  ncclGinType_t ginType;
  bool useRuntimeVersion; /* the kernels have the library's layout, and not the program's */
  int cftCaps;
  int cftBarrierCount;
} ncclDevCommRequirements_t;

typedef struct ncclCommProperties {
  size_t size;
  unsigned magic;
  unsigned version;
  int rank;
  int nRanks;
  int cudaDev;
  int nvmlDev;
  bool deviceApiSupport;
  bool multimemSupport;
  ncclGinType_t ginType;
  int nLsaTeams;
  bool hostRmaSupport;
  ncclGinType_t railedGinType;
  uint64_t commHash;
  int ginMinStride;
  ncclGinConnectionType_t ginConnectionType;
  bool ginSupport[64];
  size_t devCommRuntimeVersionSize;
  bool cftSupport;
  bool cftMulticastSupport;
  bool cftCountedSupport;
} ncclCommProperties_t;

/* clang-format off */
#define NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER                                                      \
  {sizeof(ncclDevCommRequirements_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, NULL, NULL, false, 0, 0, 0, \
   0, 0, false, 4, 0, 0, NCCL_GIN_CONNECTION_NONE, false, 0, INT_MIN, 0, true, true, 1,             \
   NCCL_GIN_TYPE_NONE, false, 0, 0}
#define NCCL_COMM_PROPERTIES_INITIALIZER                                                            \
  {sizeof(ncclCommProperties_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, 0, 0, 0, 0, false, false,       \
   NCCL_GIN_TYPE_NONE, 0, false, NCCL_GIN_TYPE_NONE, 0, 0, NCCL_GIN_CONNECTION_NONE, {false}, 0,    \
   false, false, false}
/* clang-format on */

ncclResult_t ncclCommQueryProperties(ncclComm_t comm, ncclCommProperties_t* properties);
ncclResult_t ncclDevCommCreate(ncclComm_t comm, const ncclDevCommRequirements_t* requirements,
                               ncclDevComm_t* device_comm);
ncclResult_t ncclDevCommDestroy(ncclComm_t comm, const ncclDevComm_t* device_comm);

/* The pointer is null if loads and stores cannot reach that rank, and always for multimem. */
ncclResult_t ncclGetLsaDevicePointer(ncclWindow_t win, size_t offset, int lsa_rank, void** pointer);
ncclResult_t ncclGetPeerDevicePointer(ncclWindow_t win, size_t offset, int peer, void** pointer);
ncclResult_t ncclGetLsaMultimemDevicePointer(ncclWindow_t win, size_t offset, void** pointer);
ncclResult_t ncclGetMultimemDevicePointer(ncclWindow_t win, size_t offset,
                                          ncclMultimemHandle_t multimem, void** pointer);

ncclTeam_t ncclTeamWorld(ncclComm_t comm);
ncclTeam_t ncclTeamLsa(ncclComm_t comm);
ncclTeam_t ncclTeamRail(ncclComm_t comm);
ncclTeam_t ncclTeamCft(ncclComm_t comm, int mode);
ncclTeam_t ncclTeamCftMultimem(ncclComm_t comm);
int ncclTeamRankToWorld(ncclComm_t comm, ncclTeam_t team, int rank);
int ncclTeamRankToLsa(ncclComm_t comm, ncclTeam_t team, int rank);

ncclResult_t ncclLsaBarrierCreateRequirement(ncclTeam_t team, int barriers,
                                             ncclLsaBarrierHandle_t* handle,
                                             ncclDevResourceRequirements_t* requirement);
int ncclLLA2ACalcSlots(int elements, int element_bytes);
ncclResult_t ncclLLA2ACreateRequirement(int blocks, int slots, ncclLLA2AHandle_t* handle,
                                        ncclDevResourceRequirements_t* requirement);

#ifdef __cplusplus
}
#endif
