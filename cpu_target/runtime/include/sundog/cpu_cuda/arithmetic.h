// The functions of numbers that CUDA adds to C's. The fast approximations are exact here.
#pragma once

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "thread.h"

// Operands of mixed signs compare as unsigned, and of mixed precisions as double.
#define SUNDOG_EXTREMA(A, B, Result, least, greatest) \
  inline Result min(A first, B second) {              \
    const auto a = static_cast<Result>(first);        \
    const auto b = static_cast<Result>(second);       \
    return least;                                     \
  }                                                   \
  inline Result max(A first, B second) {              \
    const auto a = static_cast<Result>(first);        \
    const auto b = static_cast<Result>(second);       \
    return greatest;                                  \
  }
#define SUNDOG_ORDERED(A, B, Result) SUNDOG_EXTREMA(A, B, Result, b < a ? b : a, a < b ? b : a)
#define SUNDOG_INTEGER_EXTREMA(T)           \
  SUNDOG_ORDERED(T, T, T)                   \
  SUNDOG_ORDERED(T, unsigned T, unsigned T) \
  SUNDOG_ORDERED(unsigned T, T, unsigned T) \
  SUNDOG_ORDERED(unsigned T, unsigned T, unsigned T)
SUNDOG_INTEGER_EXTREMA(int)
SUNDOG_INTEGER_EXTREMA(long)
SUNDOG_INTEGER_EXTREMA(long long)
SUNDOG_EXTREMA(float, float, float, fminf(a, b), fmaxf(a, b))
SUNDOG_EXTREMA(float, double, double, fmin(a, b), fmax(a, b))
SUNDOG_EXTREMA(double, float, double, fmin(a, b), fmax(a, b))
SUNDOG_EXTREMA(double, double, double, fmin(a, b), fmax(a, b))
#undef SUNDOG_INTEGER_EXTREMA
#undef SUNDOG_ORDERED
#undef SUNDOG_EXTREMA

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(static_cast<unsigned>(bits)); }
inline int __clzll(long long bits) {
  return bits == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(bits));
}

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; i++) reversed = reversed << 1 | (bits >> i & 1);
  return reversed;
}
inline unsigned __brev(unsigned bits) { return static_cast<unsigned>(__brevll(bits) >> 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint64_t picked = 0;
  for (unsigned i = 0; i < 4; i++) picked |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return static_cast<unsigned>(picked);
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> (shift & 31));
}

inline int __mulhi(int a, int b) { return static_cast<int>(int64_t{a} * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(uint64_t{a} * b >> 32);
}
inline long long __mul64hi(long long a, long long b) {
  return static_cast<long long>(__int128_t{a} * b >> 64);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(__uint128_t{a} * b >> 64);
}

#define SUNDOG_SAME_BITS(name, From, To) \
  inline To name(From value) { return sundog::cpu_cuda::same_bits<To>(value); }
SUNDOG_SAME_BITS(__float_as_int, float, int)
SUNDOG_SAME_BITS(__float_as_uint, float, unsigned)
SUNDOG_SAME_BITS(__int_as_float, int, float)
SUNDOG_SAME_BITS(__uint_as_float, unsigned, float)
SUNDOG_SAME_BITS(__double_as_longlong, double, long long)
SUNDOG_SAME_BITS(__longlong_as_double, long long, double)
SUNDOG_SAME_BITS(__double2loint, double, int)
#undef SUNDOG_SAME_BITS

inline int __double2hiint(double value) {
  return static_cast<int>(__double_as_longlong(value) >> 32);
}
inline double __hiloint2double(int high, int low) {
  return sundog::cpu_cuda::same_bits<double>(int2{low, high});
}

// Conversions to int saturate, and make 0 of NaN.
#define SUNDOG_TO_INT(suffix, round)                                                        \
  inline int __double2int_##suffix(double value) {                                          \
    return isnan(value) ? 0 : static_cast<int>(fmin(fmax(round(value), INT_MIN), INT_MAX)); \
  }                                                                                         \
  inline int __float2int_##suffix(float value) { return __double2int_##suffix(value); }
SUNDOG_TO_INT(rn, nearbyint)
SUNDOG_TO_INT(rz, trunc)
SUNDOG_TO_INT(ru, ceil)
SUNDOG_TO_INT(rd, floor)
#undef SUNDOG_TO_INT

inline float __int2float_rn(int value) { return static_cast<float>(value); }
inline float __uint2float_rn(unsigned value) { return static_cast<float>(value); }
inline float __double2float_rn(double value) { return static_cast<float>(value); }
inline float __saturatef(float value) { return fminf(fmaxf(value, 0), 1); }

#define SUNDOG_ROUNDED(prefix, T)                         \
  inline T __##prefix##add_rn(T a, T b) { return a + b; } \
  inline T __##prefix##sub_rn(T a, T b) { return a - b; } \
  inline T __##prefix##mul_rn(T a, T b) { return a * b; } \
  inline T __##prefix##div_rn(T a, T b) { return a / b; } \
  inline T __##prefix##rcp_rn(T a) { return 1 / a; }      \
  inline T __##prefix##sqrt_rn(T a) { return sqrt(a); }
SUNDOG_ROUNDED(f, float)
SUNDOG_ROUNDED(d, double)
#undef SUNDOG_ROUNDED

// Macros, because the C library declares some of these names, depending on its version.
#define __fmaf_rn(a, b, c) fmaf(a, b, c)
#define __fma_rn(a, b, c) fma(a, b, c)
#define __fdividef(a, b) __fdiv_rn(a, b)
#define __expf(x) expf(x)
#define __exp10f(x) exp10f(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __log10f(x) log10f(x)
#define __powf(x, y) powf(x, y)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __tanf(x) tanf(x)
#define __sincosf(x, sine, cosine) sincosf(x, sine, cosine)

// Templates, which yield to the C library's own where it has them.
#define SUNDOG_UNLESS_IN_LIBC(name, expression) \
  template <class = void>                       \
  double name(double x) {                       \
    return expression;                          \
  }                                             \
  template <class = void>                       \
  float name##f(float x) {                      \
    return static_cast<float>(name(double{x})); \
  }
SUNDOG_UNLESS_IN_LIBC(rsqrt, 1 / sqrt(x))
SUNDOG_UNLESS_IN_LIBC(sinpi, sin(fmod(x, 2) * M_PI))
SUNDOG_UNLESS_IN_LIBC(cospi, cos(fmod(x, 2) * M_PI))
#undef SUNDOG_UNLESS_IN_LIBC
