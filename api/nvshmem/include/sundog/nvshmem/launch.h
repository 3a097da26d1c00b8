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

/* A grid with no blocks asks for the recommended one. */
static inline int nvshmemx_collective_launch(const void* func, dim3 grid, dim3 block, void** args,
                                             size_t shared_bytes, cudaStream_t stream) {
  const unsigned long long wanted = 1ULL * grid.x * grid.y * grid.z;
  int most = 0;
  int recommended = 0;
  sundog_nvshmem_prepare_launch(__func__);
  const int status =
      sundog_resident_blocks(__func__, func, block, shared_bytes, &most, &recommended);
  if (status != NVSHMEMX_SUCCESS) return status;
  if (most == 0 || wanted > (unsigned)most) {
    char message[256];
    snprintf(
        message, sizeof message,
        "%llu blocks of %u threads cannot all be resident, as this PE's share of the GPU holds "
        "%d; launch fewer or smaller blocks",
        wanted, block.x * block.y * block.z, most);
    sundog_nvshmem_report(__func__, message);
    return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
  }
  if (wanted == 0) {
    grid.x = (unsigned)recommended;
    grid.y = grid.z = 1;
  }
  const cudaError_t error =
      cudaLaunchCooperativeKernel(func, grid, block, args, shared_bytes, stream);
  if (error == cudaSuccess) return NVSHMEMX_SUCCESS;
  sundog_nvshmem_report(__func__, cudaGetErrorString(error));
  return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
}
