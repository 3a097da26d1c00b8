/* NVML, which knows nothing of the CPU target's devices. It does not start, as on a machine with no
 * driver, so programs do without it. */
#pragma once
#pragma GCC system_header

#include "sundog/cpu_cuda/refusal.h"

/* A later version would promise the types for fabrics. */
#define NVML_API_VERSION 11
#define NVML_DEVICE_NAME_BUFFER_SIZE 64
#define NVML_DEVICE_UUID_BUFFER_SIZE 80
#define NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE 32
#define NVML_NVLINK_MAX_LINKS 18

typedef enum nvmlReturn_enum {
  NVML_SUCCESS,
  NVML_ERROR_UNINITIALIZED,
  NVML_ERROR_INVALID_ARGUMENT,
  NVML_ERROR_NOT_SUPPORTED,
  NVML_ERROR_NO_PERMISSION,
  NVML_ERROR_ALREADY_INITIALIZED,
  NVML_ERROR_NOT_FOUND,
  NVML_ERROR_INSUFFICIENT_SIZE,
  NVML_ERROR_INSUFFICIENT_POWER,
  NVML_ERROR_DRIVER_NOT_LOADED,
  NVML_ERROR_UNKNOWN = 999
} nvmlReturn_t;
typedef enum nvmlEnableState_enum { NVML_FEATURE_DISABLED, NVML_FEATURE_ENABLED } nvmlEnableState_t;
typedef enum nvmlGpuP2PStatus_enum { NVML_P2P_STATUS_OK } nvmlGpuP2PStatus_t;
typedef enum nvmlGpuP2PCapsIndex_enum {
  NVML_P2P_CAPS_INDEX_READ,
  NVML_P2P_CAPS_INDEX_WRITE,
  NVML_P2P_CAPS_INDEX_NVLINK,
  NVML_P2P_CAPS_INDEX_ATOMICS
} nvmlGpuP2PCapsIndex_t;
typedef struct nvmlDevice_st* nvmlDevice_t;
typedef struct nvmlMemory_st {
  unsigned long long total, free, used;
} nvmlMemory_t;

static inline const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_SUCCESS ? "success" : "Sundog's CPU target has no NVML";
}

#ifdef __cplusplus
#define SUNDOG_NO(name) \
  inline nvmlReturn_t nvml##name(...) { return NVML_ERROR_DRIVER_NOT_LOADED; }
#else
#define SUNDOG_NO(name)                                          \
  static inline nvmlReturn_t nvml##name(SUNDOG_ANY_PARAMETERS) { \
    return NVML_ERROR_DRIVER_NOT_LOADED;                         \
  }
#endif
/* clang-format off */
SUNDOG_NO(Init) SUNDOG_NO(Init_v2) SUNDOG_NO(Shutdown) SUNDOG_NO(SystemGetDriverVersion)
SUNDOG_NO(DeviceGetCount) SUNDOG_NO(DeviceGetHandleByIndex) SUNDOG_NO(DeviceGetHandleByPciBusId)
SUNDOG_NO(DeviceGetHandleByUUID) SUNDOG_NO(DeviceGetName) SUNDOG_NO(DeviceGetUUID)
SUNDOG_NO(DeviceGetMemoryInfo) SUNDOG_NO(DeviceGetPowerUsage) SUNDOG_NO(DeviceGetCpuAffinity)
SUNDOG_NO(DeviceSetCpuAffinity) SUNDOG_NO(DeviceGetP2PStatus) SUNDOG_NO(DeviceGetNvLinkState)
/* clang-format on */
#undef SUNDOG_NO
