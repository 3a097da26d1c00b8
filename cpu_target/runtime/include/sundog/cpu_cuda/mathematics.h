// The functions of real numbers that CUDA adds to C's. The fast approximations are C's own here.
#pragma once
#pragma GCC system_header

#include <math.h>

#include <type_traits>

namespace sundog {
namespace cpu_cuda {

// cpu_target/runtime/special_functions.cpp
double sine_of_half_turns(double x, bool is_cosine);
double inverse_erf(double y);
double inverse_erfc(double y);
double scaled_erfc(double x);
double modified_bessel(int order, double x);

// A long double's range has room for the squares. As with hypot, infinity outranks NaN.
template <class T>
long double length_of(int count, const T* parts) {
  long double sum = 0;
  for (int i = 0; i < count; i++) {
    if (__builtin_isinf(parts[i])) return HUGE_VALL;
    sum += (long double)parts[i] * parts[i];
  }
  return sqrtl(sum);
}

}  // namespace cpu_cuda
}  // namespace sundog

#define SUNDOG_EXTREMA(A, B, Result)                                 \
  inline Result min(A a, B b) { return fmin((Result)a, (Result)b); } \
  inline Result max(A a, B b) { return fmax((Result)a, (Result)b); }
SUNDOG_EXTREMA(float, float, float)
SUNDOG_EXTREMA(float, double, double)
SUNDOG_EXTREMA(double, float, double)
SUNDOG_EXTREMA(double, double, double)
#undef SUNDOG_EXTREMA

// These are templates, which yield to the C library's own where it has them, and to a program's.
// The third takes only a float, so that an integer converts to a double.
#define SUNDOG_FUNCTION(name, expression)                                                   \
  template <class = void>                                                                   \
  double name(double x) {                                                                   \
    using namespace sundog::cpu_cuda;                                                       \
    return expression;                                                                      \
  }                                                                                         \
  template <class = void>                                                                   \
  float name##f(float x) {                                                                  \
    return name(double{x});                                                                 \
  }                                                                                         \
  template <class T, typename std::enable_if<std::is_same<T, float>::value, int>::type = 0> \
  T name(T x) {                                                                             \
    return name##f(x);                                                                      \
  }
SUNDOG_FUNCTION(rsqrt, 1 / sqrtl(x))
SUNDOG_FUNCTION(rcbrt, 1 / cbrtl(x))
SUNDOG_FUNCTION(sinpi, sine_of_half_turns(x, false))
SUNDOG_FUNCTION(cospi, sine_of_half_turns(x, true))
SUNDOG_FUNCTION(erfinv, inverse_erf(x))
SUNDOG_FUNCTION(erfcinv, inverse_erfc(x))
SUNDOG_FUNCTION(erfcx, scaled_erfc(x))
SUNDOG_FUNCTION(normcdf, erfcl(-x / sqrtl(2)) / 2)
SUNDOG_FUNCTION(normcdfinv, -sqrtl(2) * inverse_erfc(2 * x))
SUNDOG_FUNCTION(cyl_bessel_i0, modified_bessel(0, x))
SUNDOG_FUNCTION(cyl_bessel_i1, modified_bessel(1, x))
#undef SUNDOG_FUNCTION

#define SUNDOG_LENGTHS(prefix, f, T, before)                 \
  template <class = void>                                    \
  T prefix##norm##f(int count, const T* parts) {             \
    return before sundog::cpu_cuda::length_of(count, parts); \
  }                                                          \
  template <class = void>                                    \
  T prefix##norm4d##f(T a, T b, T c, T d) {                  \
    const T parts[] = {a, b, c, d};                          \
    return prefix##norm##f(4, parts);                        \
  }                                                          \
  template <class = void>                                    \
  T prefix##norm3d##f(T a, T b, T c) {                       \
    return prefix##norm4d##f(a, b, c, 0);                    \
  }
#define SUNDOG_PRECISION(f, T)                \
  SUNDOG_LENGTHS(, f, T, )                    \
  SUNDOG_LENGTHS(r, f, T, 1 /)                \
  template <class = void>                     \
  T rhypot##f(T a, T b) {                     \
    return rnorm3d##f(a, b, 0);               \
  }                                           \
  template <class = void>                     \
  T fdivide##f(T a, T b) {                    \
    return a / b;                             \
  }                                           \
  template <class = void>                     \
  void sincospi##f(T x, T* sine, T* cosine) { \
    *sine = sinpi##f(x);                      \
    *cosine = cospi##f(x);                    \
  }
SUNDOG_PRECISION(, double)
SUNDOG_PRECISION(f, float)
#undef SUNDOG_PRECISION
#undef SUNDOG_LENGTHS

inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }

// A GPU multiplies by the reciprocal, which is 0 for the largest divisors.
inline float __fdividef(float a, float b) {
  return fabsf(b) > 8.507059173e37F ? a * copysignf(0, b) : a / b;
}

// Macros, because the C library declares some of these names, depending on its version.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
