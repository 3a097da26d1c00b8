/* Calls by which a program offers NVSHMEM ways to go faster. Sundog's transfers need none of them:
 * it defers no work that a region could batch, and copies with no shared memory. */
#pragma once

#include "sundog/nvshmem/types.h"

typedef uint64_t nvshmemx_region_handle_t;

typedef enum { NVSHMEMX_REGION_HINT_NONE, NVSHMEMX_REGION_HINT_BATCH_RMA } nvshmemx_region_hint_t;

typedef struct nvshmemx_region_attrs {
  uint32_t hints;
  char reserved[60];
} nvshmemx_region_attrs_t;

/* clang-format off */
#define NVSHMEMX_REGION_ATTRS_INITIALIZER {NVSHMEMX_REGION_HINT_NONE, {0}}
/* clang-format on */

typedef enum nvshmemx_smem_amount_t {
  NVSHMEMX_SMEM_RECOMMENDED,
  NVSHMEMX_SMEM_MINIMUM,
  NVSHMEMX_SMEM_BARRIERS_ONLY
} nvshmemx_smem_amount_t;

SUNDOG_HOST_AND_DEVICE int nvshmemx_region_start(nvshmemx_region_handle_t* handle,
                                                 const nvshmemx_region_attrs_t* attrs) {
  (void)attrs;
  if (!handle) return NVSHMEMX_ERROR_INVALID_VALUE;
  *handle = 1;
  return NVSHMEMX_SUCCESS;
}

SUNDOG_HOST_AND_DEVICE int nvshmemx_region_stop(nvshmemx_region_handle_t handle) {
  return handle == 1 ? NVSHMEMX_SUCCESS : NVSHMEMX_ERROR_INVALID_VALUE;
}

#define nvshmemx_region_start_block nvshmemx_region_start
#define nvshmemx_region_stop_block nvshmemx_region_stop

/* No hint is ever in effect. */
SUNDOG_HOST_AND_DEVICE int nvshmemx_region_is_active(uint32_t hints, int* active) {
  (void)hints;
  if (!active) return NVSHMEMX_ERROR_INVALID_VALUE;
  *active = 0;
  return NVSHMEMX_SUCCESS;
}

SUNDOG_HOST_AND_DEVICE int nvshmemx_ask_smem(nvshmemx_smem_amount_t amount) {
  (void)amount;
  return 0;
}

#ifdef __CUDACC__
static inline __device__ void nvshmemx_give_smem(void* /*memory*/, size_t /*bytes*/) {}
static inline __device__ void nvshmemx_release_smem() {}
#endif
