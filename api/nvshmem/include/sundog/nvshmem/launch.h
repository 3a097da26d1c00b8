/* Collective launch. It is inline because a kernel is known only to the program's own CUDA runtime.
 */
#pragma once

#include <stdio.h>

#include "sundog/nvshmem/host.h"

/* The most blocks that can run at once beside as many of each PE that shares this GPU, and as many
 * as still leave the room that Sundog's own kernels need. */
static inline int sundog_resident_blocks(const char* call, const void* func, dim3 block,
                                         size_t shared_bytes, int* most, int* recommended) {
  int device = 0;
  int multiprocessors = 0;
  int each = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (error == cudaSuccess) {
    error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  }
  if (error == cudaSuccess) {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &each, func, (int)(block.x * block.y * block.z), shared_bytes);
  }
  if (error != cudaSuccess) {
    sundog_nvshmem_report(call, cudaGetErrorString(error));
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  const int sharers = sundog_nvshmem_gpu_sharers(call);
  *most = each * multiprocessors / sharers;
  *recommended = each * (multiprocessors - sundog_nvshmem_spare_multiprocessors(call)) / sharers;
  if (*recommended == 0) *recommended = *most;
  return NVSHMEMX_SUCCESS;
}

static inline int nvshmemx_collective_launch_query_gridsize(const void* func, dim3 block,
                                                            void** args, size_t shared_bytes,
                                                            int* gridsize) {
  int most = 0;
  (void)args;
  return sundog_resident_blocks(__func__, func, block, shared_bytes, &most, gridsize);
}

/* Checks that the grid can be resident. One with no blocks becomes the recommended one. */
static inline int sundog_fit_grid(const char* call, const void* func, dim3* grid, dim3 block,
                                  size_t shared_bytes) {
  const unsigned long long wanted = 1ULL * grid->x * grid->y * grid->z;
  int most = 0;
  int recommended = 0;
  sundog_nvshmem_prepare_launch(call);
  const int status = sundog_resident_blocks(call, func, block, shared_bytes, &most, &recommended);
  if (status != NVSHMEMX_SUCCESS) return status;
  if (most == 0 || wanted > (unsigned)most) {
    char message[256];
    snprintf(
        message, sizeof message,
        "%llu blocks of %u threads cannot all be resident, as this PE's share of the GPU holds "
        "%d; launch fewer or smaller blocks",
        wanted, block.x * block.y * block.z, most);
    sundog_nvshmem_report(call, message);
    return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
  }
  if (wanted == 0) {
    grid->x = (unsigned)recommended;
    grid->y = grid->z = 1;
  }
  return NVSHMEMX_SUCCESS;
}

static inline int sundog_launch_status(const char* call, cudaError_t error) {
  if (error == cudaSuccess) return NVSHMEMX_SUCCESS;
  sundog_nvshmem_report(call, cudaGetErrorString(error));
  return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
}

static inline int nvshmemx_collective_launch(const void* func, dim3 grid, dim3 block, void** args,
                                             size_t shared_bytes, cudaStream_t stream) {
  const int status = sundog_fit_grid(__func__, func, &grid, block, shared_bytes);
  if (status != NVSHMEMX_SUCCESS) return status;
  return sundog_launch_status(
      __func__, cudaLaunchCooperativeKernel(func, grid, block, args, shared_bytes, stream));
}

#if CUDART_VERSION >= 11080
typedef struct {
  cudaLaunchConfig_t cuda_config;
} nvshmemx_collective_launch_attr_t;

static inline int nvshmemx_collective_launch_attr(const nvshmemx_collective_launch_attr_t* attr,
                                                  const void* func, void** args) {
  enum { kMostAttributes = 32 };
  if (!attr || attr->cuda_config.numAttrs >= kMostAttributes) {
    sundog_nvshmem_report(__func__, "there is no configuration, or one with over 31 attributes");
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  cudaLaunchConfig_t config = attr->cuda_config;
  const int status =
      sundog_fit_grid(__func__, func, &config.gridDim, config.blockDim, config.dynamicSmemBytes);
  if (status != NVSHMEMX_SUCCESS) return status;

  cudaLaunchAttribute attributes[kMostAttributes];
  attributes[0].id = cudaLaunchAttributeCooperative;
  attributes[0].val.cooperative = 1;
  unsigned count = 1;
  for (unsigned i = 0; i < config.numAttrs; i++) {
    if (config.attrs[i].id != cudaLaunchAttributeCooperative) attributes[count++] = config.attrs[i];
  }
  config.attrs = attributes;
  config.numAttrs = count;
  return sundog_launch_status(__func__, cudaLaunchKernelExC(&config, func, args));
}
#endif
