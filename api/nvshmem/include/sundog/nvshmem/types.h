/* NVSHMEM's constants and types. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "non_abi/nvshmem_version.h"
#include "sundog/version.h"

#if !defined(SUNDOG_NO_CUDA_HEADERS) && defined(__has_include)
#if __has_include(<cuda_runtime.h>) && __has_include(<cuda.h>)
#define SUNDOG_HAS_CUDA_HEADERS 1
#include <cuda.h>
#include <cuda_runtime.h>
#endif
#endif

#ifndef SUNDOG_HAS_CUDA_HEADERS
typedef struct CUstream_st* cudaStream_t;
#endif
struct CUmod_st;
struct CUlib_st;

/* CUDA's narrow floats exist only in C++. Their stand-ins are passed in the same way. */
#if defined(SUNDOG_HAS_CUDA_HEADERS) && defined(__cplusplus)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
typedef __half sundog_half;
typedef __nv_bfloat16 sundog_bfloat16;
#else
typedef struct sundog_half {
  uint16_t bits;
} sundog_half;
typedef struct sundog_bfloat16 {
  uint16_t bits;
} sundog_bfloat16;
#endif

#ifdef __CUDACC__
#define SUNDOG_HOST_AND_DEVICE static inline __host__ __device__
#else
#define SUNDOG_HOST_AND_DEVICE static inline
#endif

/* The version of OpenSHMEM that this API follows. */
#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_VENDOR_VERSION                                                 \
  (NVSHMEM_VENDOR_MAJOR_VERSION * 10000 + NVSHMEM_VENDOR_MINOR_VERSION * 100 + \
   NVSHMEM_VENDOR_PATCH_VERSION)
#define NVSHMEM_VENDOR_STRING "Sundog " SUNDOG_VERSION_STRING
#define NVSHMEM_MAX_NAME_LEN 256

typedef enum nvshmemx_cmp_type {
  NVSHMEM_CMP_EQ,
  NVSHMEM_CMP_NE,
  NVSHMEM_CMP_GT,
  NVSHMEM_CMP_LE,
  NVSHMEM_CMP_LT,
  NVSHMEM_CMP_GE
} nvshmemx_cmp_type_t;

enum { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD = 10 };

enum {
  NVSHMEM_THREAD_SINGLE,
  NVSHMEM_THREAD_FUNNELED,
  NVSHMEM_THREAD_SERIALIZED,
  NVSHMEM_THREAD_MULTIPLE
};

enum {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG,
  NVSHMEM_STATUS_INVALID = 0x7fffffff
};

enum nvshmemx_status {
  NVSHMEMX_SUCCESS,
  NVSHMEMX_ERROR_INVALID_VALUE,
  NVSHMEMX_ERROR_OUT_OF_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED,
  NVSHMEMX_ERROR_SYMMETRY,
  NVSHMEMX_ERROR_GPU_NOT_SELECTED,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED,
  NVSHMEMX_ERROR_INTERNAL
};

SUNDOG_HOST_AND_DEVICE const char* nvshmemx_status_string(int status) {
  switch (status) {
#define SUNDOG_NAME_STATUS(name) \
  case name:                     \
    return #name;
    SUNDOG_NAME_STATUS(NVSHMEMX_SUCCESS)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_INVALID_VALUE)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_OUT_OF_MEMORY)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_NOT_SUPPORTED)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_SYMMETRY)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_GPU_NOT_SELECTED)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED)
    SUNDOG_NAME_STATUS(NVSHMEMX_ERROR_INTERNAL)
#undef SUNDOG_NAME_STATUS
    default:
      return "an unknown status";
  }
}

/* Not part of the API, but NVIDIA's performance tests use it. */
#define NVSHMEMI_ERROR_PRINT(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr))

typedef int32_t nvshmem_team_t;
typedef nvshmem_team_t nvshmemx_team_t;

enum {
  NVSHMEM_TEAM_INVALID = -1,
  NVSHMEM_TEAM_WORLD,
  NVSHMEM_TEAM_SHARED,
  NVSHMEMX_TEAM_NODE,
  NVSHMEMX_TEAM_SAME_MYPE_NODE
};

typedef uint64_t nvshmemx_team_uniqueid_t;

/* Python's bindings allocate the structures below, so they have NVIDIA's layouts. */
typedef struct nvshmem_team_config {
  int version;
  int num_contexts;
  nvshmemx_team_uniqueid_t uniqueid;
  char padding[48];
} nvshmem_team_config_t;

#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS 1
#define NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID 2

typedef struct nvshmemx_uniqueid {
  char internal[128];
} nvshmemx_uniqueid_t;

enum {
  NVSHMEMX_INIT_WITH_MPI_COMM = 1 << 1,
  NVSHMEMX_INIT_WITH_SHMEM = 1 << 2,
  NVSHMEMX_INIT_WITH_UNIQUEID = 1 << 3
};

typedef struct {
  int version;
  nvshmemx_uniqueid_t* id;
  int myrank;
  int nranks;
} nvshmemx_uniqueid_args_t;

typedef struct {
  int version;
  nvshmemx_uniqueid_args_t uid_args;
  int cuda_device_id; /* the GPU to choose, or -1 */
  char content[92];
} nvshmemx_init_args_t;

/* Only the fields that the flags call for are read, and the GPU only if the versions are set. */
typedef struct {
  int version;
  void* mpi_comm; /* the address of an MPI_Comm */
  nvshmemx_init_args_t args;
} nvshmemx_init_attr_t;

#define SUNDOG_LAYOUT(version, type) ((int)(((version) << 16) + sizeof(type)))
#define NVSHMEM_INIT_ARGS_V2_IDENTIFIER SUNDOG_LAYOUT(2, nvshmemx_init_args_t)
#define NVSHMEM_INIT_ATTR_V2_IDENTIFIER SUNDOG_LAYOUT(2, nvshmemx_init_attr_t)

/* clang-format off */
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {SUNDOG_LAYOUT(2, nvshmem_team_config_t), 0, 0, {0}}
#define NVSHMEMX_UNIQUEID_INITIALIZER {{0}}
#define NVSHMEMX_UNIQUEID_ARGS_INITIALIZER {SUNDOG_LAYOUT(1, nvshmemx_uniqueid_args_t), NULL, -1, -1}
#define NVSHMEMX_INIT_ARGS_V2_INITIALIZER \
  {NVSHMEM_INIT_ARGS_V2_IDENTIFIER, NVSHMEMX_UNIQUEID_ARGS_INITIALIZER, -1, {0}}
#define NVSHMEMX_INIT_ATTR_INITIALIZER \
  {NVSHMEM_INIT_ATTR_V2_IDENTIFIER, NULL, NVSHMEMX_INIT_ARGS_V2_INITIALIZER}
/* clang-format on */
