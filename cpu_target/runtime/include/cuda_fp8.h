// The 8-bit formats. They only convert, and what is too large becomes their largest finite value.
#pragma once
#pragma GCC system_header
#define __CUDA_FP8_H__

#include "cuda_bf16.h"
#include "cuda_fp16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

#ifdef __cplusplus
#define __CUDA_FP8_TYPES_EXIST__

namespace sundog {
namespace cpu_cuda {

using E4m3 = FloatFormat<uint8_t, 3, false>;
using E5m2 = FloatFormat<uint8_t, 2, true>;

template <class Format>
struct Float8 {
  __nv_fp8_storage_t __x;

  Float8() = default;
  template <class Number, IfNumber<Number> = 0>
  explicit Float8(Number value) : __x(Format::encode(static_cast<double>(value), true)) {}
  explicit Float8(__half value) : Float8(value.wide()) {}
  explicit Float8(__nv_bfloat16 value) : Float8(value.wide()) {}

  template <class Number, IfNumber<Number> = 0>
  explicit operator Number() const {
    return static_cast<Number>(__half(Format::decode(__x)));
  }
  explicit operator __half() const { return Format::decode(__x); }
  explicit operator __nv_bfloat16() const { return Format::decode(__x); }
};

}  // namespace cpu_cuda
}  // namespace sundog

struct __nv_fp8_e4m3 : sundog::cpu_cuda::Float8<sundog::cpu_cuda::E4m3> {
  using Float8::Float8;
};

struct __nv_fp8_e5m2 : sundog::cpu_cuda::Float8<sundog::cpu_cuda::E5m2> {
  using Float8::Float8;
};

inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturation,
                                                 __nv_fp8_interpretation_t format) {
  using namespace sundog::cpu_cuda;
  return (format == __NV_E4M3 ? E4m3::encode : E5m2::encode)(value, saturation == __NV_SATFINITE);
}

inline __nv_fp8_storage_t __nv_cvt_float_to_fp8(float value, __nv_saturation_t saturation,
                                                __nv_fp8_interpretation_t format) {
  return __nv_cvt_double_to_fp8(value, saturation, format);
}

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits,
                                          __nv_fp8_interpretation_t format) {
  using namespace sundog::cpu_cuda;
  return __half((format == __NV_E4M3 ? E4m3::decode : E5m2::decode)(bits));
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits,
                                              __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(bits & 0xff, format).x,
          __nv_cvt_fp8_to_halfraw(bits >> 8, format).x};
}

inline __nv_fp8_storage_t __nv_cvt_halfraw_to_fp8(__half_raw value, __nv_saturation_t saturation,
                                                  __nv_fp8_interpretation_t format) {
  return __nv_cvt_double_to_fp8(__half(value).wide(), saturation, format);
}

inline __nv_fp8_storage_t __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw value,
                                                      __nv_saturation_t saturation,
                                                      __nv_fp8_interpretation_t format) {
  return __nv_cvt_double_to_fp8(__nv_bfloat16(value).wide(), saturation, format);
}

#define SUNDOG_CONVERT_PAIR(name, Pair, single)                                                    \
  inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Pair pair, __nv_saturation_t saturation, \
                                                          __nv_fp8_interpretation_t format) {      \
    return __nv_cvt_##name##_to_fp8(single{pair.x}, saturation, format) |                          \
           __nv_cvt_##name##_to_fp8(single{pair.y}, saturation, format) << 8;                      \
  }
SUNDOG_CONVERT_PAIR(double, double2, double)
SUNDOG_CONVERT_PAIR(float, float2, float)
SUNDOG_CONVERT_PAIR(halfraw, __half2_raw, __half_raw)
SUNDOG_CONVERT_PAIR(bfloat16raw, __nv_bfloat162_raw, __nv_bfloat16_raw)
#undef SUNDOG_CONVERT_PAIR

// The vectors of one format. Their first element is in the low byte.
#define SUNDOG_FP8_VECTORS(name, format)                                                    \
  struct __nv_fp8x2_##name {                                                                \
    __nv_fp8x2_storage_t __x;                                                               \
    __nv_fp8x2_##name() = default;                                                          \
    explicit __nv_fp8x2_##name(double2 pair)                                                \
        : __x(__nv_cvt_double2_to_fp8x2(pair, __NV_SATFINITE, format)) {}                   \
    explicit __nv_fp8x2_##name(float2 pair) : __nv_fp8x2_##name(double2{pair.x, pair.y}) {} \
    explicit __nv_fp8x2_##name(__half2 pair) : __nv_fp8x2_##name(__half22float2(pair)) {}   \
    explicit __nv_fp8x2_##name(__nv_bfloat162 pair)                                         \
        : __nv_fp8x2_##name(__bfloat1622float2(pair)) {}                                    \
    explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }   \
    explicit operator float2() const { return __half22float2(__half2(*this)); }             \
  };                                                                                        \
  struct __nv_fp8x4_##name {                                                                \
    __nv_fp8x4_storage_t __x;                                                               \
    __nv_fp8x4_##name() = default;                                                          \
    template <class Pair>                                                                   \
    __nv_fp8x4_##name(Pair low, Pair high)                                                  \
        : __x(__nv_fp8x2_##name(low).__x | unsigned{__nv_fp8x2_##name(high).__x} << 16) {}  \
    explicit __nv_fp8x4_##name(float4 all)                                                  \
        : __nv_fp8x4_##name(float2{all.x, all.y}, float2{all.z, all.w}) {}                  \
    explicit operator float4() const {                                                      \
      const float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x & 0xffff, format));  \
      const float2 high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));    \
      return {low.x, low.y, high.x, high.y};                                                \
    }                                                                                       \
  };
SUNDOG_FP8_VECTORS(e4m3, __NV_E4M3)
SUNDOG_FP8_VECTORS(e5m2, __NV_E5M2)
#undef SUNDOG_FP8_VECTORS
#endif
