#pragma once

#include <nvshmem.h>

#include <cstdio>

// Ends the whole job if a CUDA call fails: the other PEs would wait for this one.
#define CHECK_CUDA(call)                                                                         \
  do {                                                                                           \
    const cudaError_t cuda_status = (call);                                                      \
    if (cuda_status != cudaSuccess) {                                                            \
      std::fprintf(stderr, "PE %d: %s:%d: %s: %s\n", nvshmem_my_pe(), __FILE__, __LINE__, #call, \
                   cudaGetErrorString(cuda_status));                                             \
      nvshmem_global_exit(1);                                                                    \
    }                                                                                            \
  } while (false)
