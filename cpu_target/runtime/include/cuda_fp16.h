// IEEE 754 binary16.
#pragma once
#pragma GCC system_header
#define __CUDA_FP16_H__

typedef struct {
  unsigned short x;
} __half_raw;

typedef struct __attribute__((aligned(4))) {
  unsigned short x, y;
} __half2_raw;

#ifdef __cplusplus
#include "sundog/cpu_cuda/small_float.h"

#define __CUDA_FP16_TYPES_EXIST__

struct __half : sundog::cpu_cuda::Float16<__half, __half_raw,
                                          sundog::cpu_cuda::FloatFormat<unsigned short, 10, true>> {
  using Float16::Float16;
};

struct __half2 : sundog::cpu_cuda::Float16Pair<__half2_raw, __half> {
  using Float16Pair::Float16Pair;
};

using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

#define SUNDOG_T __half
#define SUNDOG_T2 __half2
#define SUNDOG_NAMED(before, after) before##half##after
#define SUNDOG_TWICE_NAMED __half2half2
#include "sundog/cpu_cuda/float16_functions.inc"

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif
