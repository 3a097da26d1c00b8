// The 8-bit formats. They only convert, and what is too large becomes their largest finite value.
#pragma once
#pragma GCC system_header
#define __CUDA_FP8_H__

#include "cuda_bf16.h"
#include "cuda_fp16.h"

typedef unsigned char __nv_fp8_storage_t;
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
#endif
