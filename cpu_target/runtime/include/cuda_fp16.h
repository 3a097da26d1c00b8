// IEEE 754 binary16.
#pragma once

#ifdef __cplusplus
#include "sundog/cpu_cuda/small_float.h"

#define __CUDA_FP16_TYPES_EXIST__

struct __half
    : sundog::cpu_cuda::Float16<__half, sundog::cpu_cuda::FloatFormat<unsigned short, 10, true>> {
  using Float16::Float16;
};

struct __half2 : sundog::cpu_cuda::Float16Pair<__half2, __half> {
  using Float16Pair::Float16Pair;
};

using half = __half;
using half2 = __half2;

SUNDOG_FLOAT16_CONVERSIONS(half, __half, __half2)
#endif
