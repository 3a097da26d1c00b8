// bfloat16: the upper half of a float.
#pragma once

#ifdef __cplusplus
#include "sundog/cpu_cuda/small_float.h"

#define __CUDA_BF16_TYPES_EXIST__

struct __nv_bfloat16
    : sundog::cpu_cuda::Float16<__nv_bfloat16,
                                sundog::cpu_cuda::FloatFormat<unsigned short, 7, true>> {
  using Float16::Float16;
};

struct __nv_bfloat162 : sundog::cpu_cuda::Float16Pair<__nv_bfloat162, __nv_bfloat16> {
  using Float16Pair::Float16Pair;
};

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

SUNDOG_FLOAT16_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
#endif
