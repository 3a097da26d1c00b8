// The 8-bit formats. They only convert, and what is too large becomes their largest finite value.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"

typedef unsigned char __nv_fp8_storage_t;

#ifdef __cplusplus
#define __CUDA_FP8_TYPES_EXIST__

namespace sundog {
namespace cpu_cuda {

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
    return static_cast<Number>(Format::decode(__x));
  }
  explicit operator __half() const { return Format::decode(__x); }
  explicit operator __nv_bfloat16() const { return Format::decode(__x); }
};

}  // namespace cpu_cuda
}  // namespace sundog

struct __nv_fp8_e4m3 : sundog::cpu_cuda::Float8<sundog::cpu_cuda::FloatFormat<uint8_t, 3, false>> {
  using Float8::Float8;
};

struct __nv_fp8_e5m2 : sundog::cpu_cuda::Float8<sundog::cpu_cuda::FloatFormat<uint8_t, 2, true>> {
  using Float8::Float8;
};
#endif
