/* Most NVSHMEM programs call cudaSetDevice(rank on the node), and so want a GPU for each PE. These
 * macros fold such an ordinal onto the GPUs that exist. SUNDOG_KEEP_DEVICE_ORDINALS leaves them
 * out. */
#pragma once

#include "sundog/nvshmem/host.h"

SUNDOG_HOST_AND_DEVICE int sundog_fold_ordinal(int device) {
#ifndef __CUDA_ARCH__
  int count = 0;
  if (device > 0 && cudaGetDeviceCount(&count) == cudaSuccess && count > 0) return device % count;
#endif
  return device;
}

/* Kernels on the chosen GPU can then ask for their PE's number, even before the heap has a place.
 */
static inline cudaError_t sundog_set_device(int device) {
  const int folded = sundog_fold_ordinal(device);
  const cudaError_t error = cudaSetDevice(folded);
  if (error == cudaSuccess) sundog_nvshmem_device_chosen(folded);
  return error;
}

/* CUDA 12 makes this name a macro of its own. */
static inline cudaError_t sundog_get_device_properties(struct cudaDeviceProp* properties,
                                                       int device) {
  return cudaGetDeviceProperties(properties, sundog_fold_ordinal(device));
}
#undef cudaGetDeviceProperties

#define cudaSetDevice(...) sundog_set_device(__VA_ARGS__)
#define cudaGetDeviceProperties(...) sundog_get_device_properties(__VA_ARGS__)
#define cudaDeviceGetAttribute(value, attribute, device) \
  cudaDeviceGetAttribute(value, attribute, sundog_fold_ordinal(device))
#define cudaDeviceGetPCIBusId(id, length, device) \
  cudaDeviceGetPCIBusId(id, length, sundog_fold_ordinal(device))
#define cudaDeviceGetDefaultMemPool(pool, device) \
  cudaDeviceGetDefaultMemPool(pool, sundog_fold_ordinal(device))
#define cudaDeviceCanAccessPeer(can, device, peer) \
  cudaDeviceCanAccessPeer(can, sundog_fold_ordinal(device), sundog_fold_ordinal(peer))
#define cuDeviceGet(handle, device) cuDeviceGet(handle, sundog_fold_ordinal(device))
