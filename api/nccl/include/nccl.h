/* NCCL's API, as Sundog implements it. Programs built with NVIDIA's header need no rebuild.
 * This header is C11 and C++17, and needs no CUDA toolkit. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(SUNDOG_NO_CUDA_HEADERS) && defined(__has_include)
#if __has_include(<cuda_runtime.h>)
#define SUNDOG_NCCL_HAS_CUDA 1
#include <cuda_runtime.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#endif
#endif
#endif
#ifndef SUNDOG_NCCL_HAS_CUDA
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
#endif

#define NCCL_MAJOR 2
#define NCCL_MINOR 32
#define NCCL_PATCH 3
#define NCCL_SUFFIX ""
#define NCCL_VERSION_CODE 23203
#define NCCL_VERSION(X, Y, Z) ((X) * ((X) <= 2 && (Y) <= 8 ? 1000 : 10000) + (Y)*100 + (Z))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ncclComm* ncclComm_t;
typedef struct ncclWindow_vidmem* ncclWindow_t;
typedef struct ncclParamHandle* ncclParamHandle_t;
#define NCCL_COMM_NULL NULL

#define NCCL_UNIQUE_ID_BYTES 128
typedef struct {
  char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

typedef enum {
  ncclSuccess,
  ncclUnhandledCudaError,
  ncclSystemError,
  ncclInternalError,
  ncclInvalidArgument,
  ncclInvalidUsage,
  ncclRemoteError,
  ncclInProgress,
  ncclTimeout,
  ncclNumResults
} ncclResult_t;

typedef enum {
  ncclInt8,
  ncclUint8,
  ncclInt32,
  ncclUint32,
  ncclInt64,
  ncclUint64,
  ncclFloat16,
  ncclFloat32,
  ncclFloat64,
  ncclBfloat16,
  ncclFloat8e4m3,
  ncclFloat8e5m2,
  ncclNumTypes,
  ncclChar = ncclInt8,
  ncclInt = ncclInt32,
  ncclHalf = ncclFloat16,
  ncclFloat = ncclFloat32,
  ncclDouble = ncclFloat64
} ncclDataType_t;

/* Values from ncclNumOps up are made by ncclRedOpCreatePreMulSum. */
typedef enum {
  ncclSum,
  ncclProd,
  ncclMax,
  ncclMin,
  ncclAvg,
  ncclNumOps,
  ncclMaxRedOp = INT_MAX
} ncclRedOp_t;

typedef enum { ncclScalarDevice, ncclScalarHostImmediate } ncclScalarResidence_t;

#define NCCL_API_MAGIC 0xcafebeef
#define NCCL_CONFIG_UNDEF_INT INT_MIN
#define NCCL_CONFIG_UNDEF_PTR NULL
#define NCCL_UNDEF_FLOAT (-1.0f)
#define NCCL_SPLIT_NOCOLOR (-1)
#define NCCL_SHRINK_DEFAULT 0
#define NCCL_SHRINK_ABORT 1
#define NCCL_REVOKE_DEFAULT 0
#define NCCL_WIN_DEFAULT 0
#define NCCL_WIN_COLL_SYMMETRIC 1
#define NCCL_WIN_STRICT_ORDERING 2
#define NCCL_WIN_GIN_ONLY 4
#define NCCL_WIN_CFT_COUNTED 8
#define NCCL_WIN_REQUIRED_ALIGNMENT 4096
#define NCCL_CTA_POLICY_DEFAULT 0
#define NCCL_CTA_POLICY_EFFICIENCY 1
#define NCCL_CTA_POLICY_ZERO 2
#define NCCL_SUSPEND_MEM 1

typedef enum {
  ncclHostCftDefault = INT_MIN,
  ncclHostCftEnable = 1,
  ncclHostCftDisable,
  ncclHostCftFallback
} ncclHostCftMode_t;

typedef enum {
  ncclNvlsHostModeDefault = INT_MIN,
  ncclNvlsHostModeEnable = 0,
  ncclNvlsHostModeDisableTransport,
  ncclNvlsHostModeDisableSymmetricMultimem,
  ncclNvlsHostModeDisable = INT_MAX
} ncclNvlsHostMode_t;

typedef enum {
  ncclStatGpuMemSuspend,   /* the bytes that a suspension frees */
  ncclStatGpuMemSuspended, /* 1 while it lasts */
  ncclStatGpuMemPersist,
  ncclStatGpuMemTotal
} ncclCommMemStat_t;

/* So many signals from one peer. */
typedef struct {
  int opCnt;
  int peer;
  int sigIdx;
  int ctx;
} ncclWaitSignalDesc_t;

/* Sundog reads `blocking`, `maxCTAs`, `numRmaCtx` and `numRmaSig`. The rest are hints for NVIDIA's
 * transports and kernels. */
typedef struct {
  size_t size;
  unsigned int magic;
  unsigned int version;
  int blocking;
  int cgaClusterSize;
  int minCTAs;
  int maxCTAs;
  const char* netName;
  int splitShare;
  int trafficClass;
  const char* commName;
  int collnetEnable;
  int CTAPolicy;
  int shrinkShare;
  int nvlsCTAs;
  int nChannelsPerNetPeer;
  int nvlinkCentricSched;
  int graphUsageMode;
  int numRmaCtx;
  int maxP2pPeers;
  int graphStreamOrdering;
  int launchOrderImplicit;
  int numRmaSig;
  int rmaEagerInit;
  int hostCftMode;
  int nvlsHostMode;
} ncclConfig_t;

#define NCCL_CONFIG_INITIALIZER                                                                  \
  {                                                                                              \
    sizeof(ncclConfig_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, INT_MIN, INT_MIN, INT_MIN, INT_MIN, \
        NULL, INT_MIN, INT_MIN, NULL, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN,      \
        INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN          \
  }

/* A vendor's option for one call. Sundog has none. */
typedef struct ncclConfigExt {
  struct ncclConfigExt* next;
  struct {
    int vendorId;
    int optionId;
  } key;
  union {
    int i;
    const char* s;
    void* raw;
  } val;
} ncclConfigExt_t;

typedef enum { NCCL_ENCRYPTION_MODE_NONE = 0, NCCL_ENCRYPTION_MODE_PSK = 1 } ncclEncryptionMode_t;

/* A key that ranks of other nodes must have too. Sundog encrypts TCP in either mode. */
typedef struct {
  size_t size;
  unsigned int magic;
  unsigned int version;
  int mode;
  const char* psk;
} ncclEncryptionConfig_t;

#define NCCL_ENCRYPTION_CONFIG_INITIALIZER                                                        \
  {                                                                                               \
    sizeof(ncclEncryptionConfig_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, NCCL_ENCRYPTION_MODE_NONE, \
        NULL                                                                                      \
  }

/* For one call. Sundog reads `launchCompletionEvent`, and records it just before the launch. */
typedef struct {
  size_t size;
  unsigned int magic;
  unsigned int version;
  ncclConfigExt_t* ext;
  int minCTAs;
  int maxCTAs;
  int nvlsCTAs;
  int cgaClusterSize;
  const char* algSelection;
  int forceAlgSelection;
  int CTAPolicy;
  uint64_t userProfilerTag;
  cudaEvent_t launchCompletionEvent;
} ncclCollConfig_t;

#define NCCL_COLLCONFIG_INITIALIZER                                                               \
  {                                                                                               \
    sizeof(ncclCollConfig_t), NCCL_API_MAGIC, NCCL_VERSION_CODE, NULL, INT_MIN, INT_MIN, INT_MIN, \
        INT_MIN, NULL, 1, INT_MIN, 0, NULL                                                        \
  }

typedef struct {
  size_t size;
  unsigned int magic;
  unsigned int version;
  float estimatedTime;
} ncclSimInfo_t;

#define NCCL_SIM_INFO_INITIALIZER \
  { sizeof(ncclSimInfo_t), 0x74685283, NCCL_VERSION_CODE, NCCL_UNDEF_FLOAT }

/* Each call has a second name that begins with a p, for profilers that replace the first. */
#define SUNDOG_NCCL_CALL(result, name, ...) \
  result name(__VA_ARGS__);                 \
  result p##name(__VA_ARGS__)
#define SUNDOG_NCCL(...) SUNDOG_NCCL_CALL(ncclResult_t, __VA_ARGS__)

SUNDOG_NCCL(ncclGetVersion, int* version);
SUNDOG_NCCL_CALL(const char*, ncclGetErrorString, ncclResult_t result);
SUNDOG_NCCL_CALL(const char*, ncclGetLastError, ncclComm_t comm);
SUNDOG_NCCL_CALL(void, ncclResetDebugInit, void);

SUNDOG_NCCL(ncclSetEncryption, const ncclEncryptionConfig_t* config);
SUNDOG_NCCL(ncclGetUniqueId, ncclUniqueId* id);
SUNDOG_NCCL(ncclCommInitRank, ncclComm_t* comm, int nranks, ncclUniqueId id, int rank);
SUNDOG_NCCL(ncclCommInitRankConfig, ncclComm_t* comm, int nranks, ncclUniqueId id, int rank,
            ncclConfig_t* config);
SUNDOG_NCCL(ncclCommInitRankScalable, ncclComm_t* comm, int nranks, int rank, int id_count,
            ncclUniqueId* ids, ncclConfig_t* config);
SUNDOG_NCCL(ncclCommInitAll, ncclComm_t* comms, int count, const int* devices);
SUNDOG_NCCL(ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t* newcomm,
            ncclConfig_t* config);
SUNDOG_NCCL(ncclCommShrink, ncclComm_t comm, int* excluded, int excluded_count, ncclComm_t* newcomm,
            ncclConfig_t* config, int flags);
SUNDOG_NCCL(ncclCommGetUniqueId, ncclComm_t comm, ncclUniqueId* id);
SUNDOG_NCCL(ncclCommGrow, ncclComm_t comm, int nranks, const ncclUniqueId* id, int rank,
            ncclComm_t* newcomm, ncclConfig_t* config);
SUNDOG_NCCL(ncclCommFinalize, ncclComm_t comm);
SUNDOG_NCCL(ncclCommDestroy, ncclComm_t comm);
SUNDOG_NCCL(ncclCommAbort, ncclComm_t comm);
SUNDOG_NCCL(ncclCommRevoke, ncclComm_t comm, int flags);
SUNDOG_NCCL(ncclCommGetAsyncError, ncclComm_t comm, ncclResult_t* error);
SUNDOG_NCCL(ncclCommCount, ncclComm_t comm, int* count);
SUNDOG_NCCL(ncclCommCuDevice, ncclComm_t comm, int* device);
SUNDOG_NCCL(ncclCommUserRank, ncclComm_t comm, int* rank);

SUNDOG_NCCL(ncclMemAlloc, void** ptr, size_t size);
SUNDOG_NCCL(ncclMemFree, void* ptr);
SUNDOG_NCCL(ncclCommRegister, ncclComm_t comm, void* buff, size_t size, void** handle);
SUNDOG_NCCL(ncclCommDeregister, ncclComm_t comm, void* handle);
SUNDOG_NCCL(ncclCommWindowRegister, ncclComm_t comm, void* buff, size_t size, ncclWindow_t* win,
            int flags);
SUNDOG_NCCL(ncclCommWindowDeregister, ncclComm_t comm, ncclWindow_t win);
SUNDOG_NCCL(ncclWinGetUserPtr, ncclComm_t comm, ncclWindow_t win, void** pointer);
SUNDOG_NCCL(ncclCommSuspend, ncclComm_t comm, int flags);
SUNDOG_NCCL(ncclCommResume, ncclComm_t comm);
SUNDOG_NCCL(ncclCommMemStats, ncclComm_t comm, ncclCommMemStat_t stat, uint64_t* value);

SUNDOG_NCCL(ncclPutSignal, const void* source, size_t count, ncclDataType_t datatype, int peer,
            ncclWindow_t win, size_t offset, int signal, int context, unsigned flags,
            ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclSignal, int peer, int signal, int context, unsigned flags, ncclComm_t comm,
            cudaStream_t stream);
SUNDOG_NCCL(ncclWaitSignal, int count, ncclWaitSignalDesc_t* descriptors, ncclComm_t comm,
            cudaStream_t stream);

SUNDOG_NCCL(ncclRedOpCreatePreMulSum, ncclRedOp_t* op, void* scalar, ncclDataType_t datatype,
            ncclScalarResidence_t residence, ncclComm_t comm);
SUNDOG_NCCL(ncclRedOpDestroy, ncclRedOp_t op, ncclComm_t comm);

SUNDOG_NCCL(ncclAllReduce, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclReduceScatter, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclReduce, const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
            ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclAllGather, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclAlltoAll, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclBroadcast, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclBcast, void* buff, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm,
            cudaStream_t stream);
SUNDOG_NCCL(ncclGather, const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
            int root, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclScatter, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclSend, const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
            ncclComm_t comm, cudaStream_t stream);
SUNDOG_NCCL(ncclRecv, void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
            ncclComm_t comm, cudaStream_t stream);

/* The collectives with a configuration, which may be null. */
SUNDOG_NCCL(ncclAllReduceConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclReduceScatterConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclReduceConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclAllGatherConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclAlltoAllConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclBroadcastConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclGatherConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);
SUNDOG_NCCL(ncclScatterConfig, const void* sendbuff, void* recvbuff, size_t count,
            ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream,
            const ncclCollConfig_t* config);

SUNDOG_NCCL(ncclGroupStart, void);
SUNDOG_NCCL(ncclGroupEnd, void);
SUNDOG_NCCL(ncclGroupSimulateEnd, ncclSimInfo_t* info);

SUNDOG_NCCL(ncclParamBind, ncclParamHandle_t* handle, const char* key);
SUNDOG_NCCL(ncclParamGetI8, ncclParamHandle_t handle, int8_t* value);
SUNDOG_NCCL(ncclParamGetI16, ncclParamHandle_t handle, int16_t* value);
SUNDOG_NCCL(ncclParamGetI32, ncclParamHandle_t handle, int32_t* value);
SUNDOG_NCCL(ncclParamGetI64, ncclParamHandle_t handle, int64_t* value);
SUNDOG_NCCL(ncclParamGetU8, ncclParamHandle_t handle, uint8_t* value);
SUNDOG_NCCL(ncclParamGetU16, ncclParamHandle_t handle, uint16_t* value);
SUNDOG_NCCL(ncclParamGetU32, ncclParamHandle_t handle, uint32_t* value);
SUNDOG_NCCL(ncclParamGetU64, ncclParamHandle_t handle, uint64_t* value);
SUNDOG_NCCL(ncclParamGetStr, ncclParamHandle_t handle, const char** value);
SUNDOG_NCCL(ncclParamGet, ncclParamHandle_t handle, void* value, int room, int* length);
SUNDOG_NCCL(ncclParamGetParameter, const char* key, const char** value, int* length);
SUNDOG_NCCL(ncclParamGetAllParameterKeys, const char*** keys, int* count);
SUNDOG_NCCL_CALL(void, ncclParamDumpAll, void);

#undef SUNDOG_NCCL
#undef SUNDOG_NCCL_CALL

#ifdef __cplusplus
}
#endif
