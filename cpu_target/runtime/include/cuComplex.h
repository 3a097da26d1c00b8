/* Complex numbers as pairs. This header is C and C++. */
#pragma once
#pragma GCC system_header

#include <math.h>

#include "vector_types.h"

/* A long double's range has room for the squares in a quotient. */
/* clang-format off */
#define SUNDOG_COMPLEX(C, T, f)                                                                  \
  typedef T##2 C;                                                                                \
  static inline C make_##C(T real, T imaginary) { return make_##T##2(real, imaginary); }         \
  static inline T cuCreal##f(C a) { return a.x; }                                                \
  static inline T cuCimag##f(C a) { return a.y; }                                                \
  static inline T cuCabs##f(C a) { return hypot##f(a.x, a.y); }                                  \
  static inline C cuConj##f(C a) { return make_##C(a.x, -a.y); }                                 \
  static inline C cuCadd##f(C a, C b) { return make_##C(a.x + b.x, a.y + b.y); }                 \
  static inline C cuCsub##f(C a, C b) { return make_##C(a.x - b.x, a.y - b.y); }                 \
  static inline C cuCmul##f(C a, C b) { return make_##C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); } \
  static inline C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }             \
  static inline C cuCdiv##f(C a, C b) {                                                          \
    const long double x = b.x, y = b.y, square = x * x + y * y;                                  \
    return make_##C((a.x * x + a.y * y) / square, (a.y * x - a.x * y) / square);                 \
  }
/* clang-format on */
SUNDOG_COMPLEX(cuFloatComplex, float, f)
SUNDOG_COMPLEX(cuDoubleComplex, double, )
#undef SUNDOG_COMPLEX

typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex
static inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) {
  return make_double2(a.x, a.y);
}
static inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return make_float2(a.x, a.y);
}
