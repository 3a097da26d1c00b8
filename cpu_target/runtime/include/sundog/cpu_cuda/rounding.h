// CUDA's conversions, and its arithmetic with a chosen rounding.
#pragma once
#pragma GCC system_header

#include "thread.h"
#include "to_integer.h"

namespace sundog {
namespace cpu_cuda {

void set_rounding(cudaRoundMode mode);

// Volatile operands keep the compiler from moving the operation, or fusing it with another.
template <class Result, class T>
Result rounded(cudaRoundMode mode, Result (*operation)(T a, T b, T c), volatile T a, volatile T b,
               volatile T c) {
  if (mode != cudaRoundNearest) set_rounding(mode);
  const volatile Result result = operation(a, b, c);
  if (mode != cudaRoundNearest) set_rounding(cudaRoundNearest);
  return result;
}

}  // namespace cpu_cuda
}  // namespace sundog

// Templates, so that they cost a compiler little unless they are used.
#define SUNDOG_ROUNDED(suffix, mode, name, Result, T, expression)      \
  template <class R = Result>                                          \
  R __##name##suffix(T x, T y = 0, T z = 0) {                          \
    return sundog::cpu_cuda::rounded<R, T>(                            \
        mode, [](T a, T b, T c) -> R { return expression; }, x, y, z); \
  }
#define SUNDOG_ARITHMETIC(prefix, T)                               \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, prefix##add, T, T, a + b)   \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, prefix##sub, T, T, a - b)   \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, prefix##mul, T, T, (a * b)) \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, prefix##div, T, T, a / b)   \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, prefix##rcp, T, T, 1 / a)
SUNDOG_ARITHMETIC(f, float)
SUNDOG_ARITHMETIC(d, double)
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, fsqrt, float, float, __builtin_sqrtf(a))
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, dsqrt, double, double, __builtin_sqrt(a))
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, fmaf, float, float, __builtin_fmaf(a, b, c))
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, fmaf_ieee, float, float, __builtin_fmaf(a, b, c))
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, fma, double, double, __builtin_fma(a, b, c))
SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, double2float, float, double, a)
inline float __frsqrt_rn(float x) { return 1 / __builtin_sqrt(x); }

#define SUNDOG_TO_INTEGER(suffix, mode, name, Integer, Float) \
  inline Integer __##name##suffix(Float x) {                  \
    return sundog::cpu_cuda::to_integer<Integer>(x, mode);    \
  }
#define SUNDOG_CONVERSIONS(name, Integer)                                 \
  SUNDOG_EACH_ROUNDING(SUNDOG_TO_INTEGER, float2##name, Integer, float)   \
  SUNDOG_EACH_ROUNDING(SUNDOG_TO_INTEGER, double2##name, Integer, double) \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, name##2float, float, Integer, a)   \
  SUNDOG_EACH_ROUNDING(SUNDOG_ROUNDED, name##2double, double, Integer, a)
SUNDOG_CONVERSIONS(int, int)
SUNDOG_CONVERSIONS(uint, unsigned)
SUNDOG_CONVERSIONS(ll, long long)
SUNDOG_CONVERSIONS(ull, unsigned long long)

#define SUNDOG_SAME_BITS(name, From, To) \
  inline To name(From value) { return sundog::cpu_cuda::same_bits<To>(value); }
SUNDOG_SAME_BITS(__float_as_int, float, int)
SUNDOG_SAME_BITS(__float_as_uint, float, unsigned)
SUNDOG_SAME_BITS(__int_as_float, int, float)
SUNDOG_SAME_BITS(__uint_as_float, unsigned, float)
SUNDOG_SAME_BITS(__double_as_longlong, double, long long)
SUNDOG_SAME_BITS(__longlong_as_double, long long, double)
SUNDOG_SAME_BITS(__double2loint, double, int)

inline int __double2hiint(double value) { return __double_as_longlong(value) >> 32; }
inline double __hiloint2double(int high, int low) {
  return sundog::cpu_cuda::same_bits<double>(int2{low, high});
}

#undef SUNDOG_SAME_BITS
#undef SUNDOG_CONVERSIONS
#undef SUNDOG_TO_INTEGER
#undef SUNDOG_ARITHMETIC
#undef SUNDOG_ROUNDED
