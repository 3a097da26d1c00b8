// bfloat16: the upper half of a float.
#pragma once
#pragma GCC system_header
#define __CUDA_BF16_H__

#include "cuda_fp16.h"

typedef struct {
  unsigned short x;
} __nv_bfloat16_raw;

typedef struct __attribute__((aligned(4))) {
  unsigned short x, y;
} __nv_bfloat162_raw;

#ifdef __cplusplus
#include "sundog/cpu_cuda/small_float.h"

#define __CUDA_BF16_TYPES_EXIST__

struct __nv_bfloat16
    : sundog::cpu_cuda::Float16<__nv_bfloat16, __nv_bfloat16_raw,
                                sundog::cpu_cuda::FloatFormat<unsigned short, 7, true>> {
  using Float16::Float16;
};

struct __nv_bfloat162 : sundog::cpu_cuda::Float16Pair<__nv_bfloat162_raw, __nv_bfloat16> {
  using Float16Pair::Float16Pair;
};

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define SUNDOG_T __nv_bfloat16
#define SUNDOG_T2 __nv_bfloat162
#define SUNDOG_NAMED(before, after) before##bfloat16##after
#define SUNDOG_TWICE_NAMED __bfloat162bfloat162
#include "sundog/cpu_cuda/float16_functions.inc"

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif
