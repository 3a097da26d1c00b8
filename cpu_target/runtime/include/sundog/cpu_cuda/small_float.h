// The floating-point formats of 8 and 16 bits. Host code includes this too, so it needs only C++11.
#pragma once

#include <type_traits>

#include "../../cuda_runtime_api.h"

namespace sundog {
namespace cpu_cuda {

// A sign, an exponent and a fraction. Without infinities, the only NaN is the code of all ones.
template <class Storage, int kFractionBits, bool kHasInfinity>
struct FloatFormat {
  using Bits = Storage;
  static constexpr unsigned kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr unsigned kNan = kSign - 1;
  static constexpr unsigned kOverflow =
      kHasInfinity ? kNan >> kFractionBits << kFractionBits : kNan;
  static constexpr int kBias = kNan >> (kFractionBits + 1);

  // Rounds to the nearest, and ties to even.
  static Bits encode(double value, bool saturates) {
    if (__builtin_isnan(value)) return kNan;
    uint64_t wide;
    __builtin_memcpy(&wide, &value, sizeof wide);
    const int exponent = static_cast<int>(wide >> 52 & 0x7ff) - 1023 + kBias;
    const int missing = exponent < 1 ? 1 - exponent : 0;  // the bits that a subnormal lacks
    const int dropped = 52 - kFractionBits + missing;
    uint64_t code = 0;
    if (dropped < 64) {
      const uint64_t digits = wide << 12 >> 12 | uint64_t{1} << 52;
      code = (digits + (uint64_t{1} << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
      // The leading digit, or a carry out of the fraction, adds to the exponent.
      code += static_cast<uint64_t>(exponent + missing - 1) << kFractionBits;
    }
    if (code >= kOverflow) code = kOverflow - (saturates ? 1 : 0);
    return static_cast<Bits>(code | (wide >> 63) * kSign);
  }

  static float decode(Bits bits) {
    const unsigned code = bits & kNan;
    if (code > kOverflow || code == kNan) return __builtin_nanf("");
    const unsigned steps = code >> kFractionBits > 1 ? (code >> kFractionBits) - 1 : 0;
    const uint64_t unit_bits = uint64_t{steps + 1024 - kBias - kFractionBits} << 52;
    double unit;
    __builtin_memcpy(&unit, &unit_bits, sizeof unit);
    const float size = code == kOverflow
                           ? __builtin_inff()
                           : static_cast<float>((code - (steps << kFractionBits)) * unit);
    return (bits & kSign) != 0 ? -size : size;
  }
};

template <class T>
using IfNumber = typename std::enable_if<std::is_arithmetic<T>::value, int>::type;

// The arithmetic of __half and __nv_bfloat16. A double has room for a result to be rounded twice.
template <class Self, class Format>
struct Float16 {
  unsigned short __x;

  Float16() = default;
  template <class Number, IfNumber<Number> = 0>
  Float16(Number value) : __x(Format::encode(static_cast<double>(value), false)) {}
  operator float() const { return Format::decode(__x); }

  static Self from_bits(unsigned short bits) {
    Self value;
    value.__x = bits;
    return value;
  }

#define SUNDOG_OPERATION(symbol, name)                                             \
  friend Self operator symbol(Self a, Self b) { return a.wide() symbol b.wide(); } \
  friend Self& operator symbol##=(Self& a, Self b) { return a = a symbol b; }      \
  friend Self name(Self a, Self b) { return a symbol b; }
#define SUNDOG_COMPARISON(symbol, name)                                            \
  friend bool operator symbol(Self a, Self b) { return a.wide() symbol b.wide(); } \
  friend bool name(Self a, Self b) { return !__hisnan(a) && !__hisnan(b) && a symbol b; }
  SUNDOG_OPERATION(+, __hadd)
  SUNDOG_OPERATION(-, __hsub)
  SUNDOG_OPERATION(*, __hmul)
  SUNDOG_OPERATION(/, __hdiv)
  SUNDOG_COMPARISON(==, __heq)
  SUNDOG_COMPARISON(!=, __hne)
  SUNDOG_COMPARISON(<, __hlt)
  SUNDOG_COMPARISON(<=, __hle)
  SUNDOG_COMPARISON(>, __hgt)
  SUNDOG_COMPARISON(>=, __hge)
#undef SUNDOG_OPERATION
#undef SUNDOG_COMPARISON

  friend Self operator-(Self a) { return -a.wide(); }
  friend Self __hneg(Self a) { return -a; }
  friend Self __habs(Self a) { return __builtin_fabs(a.wide()); }
  friend Self __hfma(Self a, Self b, Self c) { return a.wide() * b.wide() + c.wide(); }
  friend Self __hmin(Self a, Self b) { return __builtin_fmin(a.wide(), b.wide()); }
  friend Self __hmax(Self a, Self b) { return __builtin_fmax(a.wide(), b.wide()); }
  friend bool __hisnan(Self a) { return __builtin_isnan(a.wide()); }

  double wide() const { return Format::decode(__x); }
};

// The same for __half2 and __nv_bfloat162.
template <class Self, class Element>
struct alignas(4) Float16Pair {
  Element x, y;

  Float16Pair() = default;
  Float16Pair(Element low, Element high) : x(low), y(high) {}

#define SUNDOG_OPERATION(symbol, name)                                                     \
  friend Self operator symbol(Self a, Self b) { return {a.x symbol b.x, a.y symbol b.y}; } \
  friend Self& operator symbol##=(Self& a, Self b) { return a = a symbol b; }              \
  friend Self name(Self a, Self b) { return a symbol b; }
  SUNDOG_OPERATION(+, __hadd2)
  SUNDOG_OPERATION(-, __hsub2)
  SUNDOG_OPERATION(*, __hmul2)
  SUNDOG_OPERATION(/, __h2div)
#undef SUNDOG_OPERATION

  friend Self __hfma2(Self a, Self b, Self c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
  }
  friend Self __hmin2(Self a, Self b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
  friend Self __hmax2(Self a, Self b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
  friend float __low2float(Self a) { return a.x; }
  friend float __high2float(Self a) { return a.y; }
};

}  // namespace cpu_cuda
}  // namespace sundog

// The conversions, whose names hold the type's: __float2half, __float2bfloat16 and so on.
#define SUNDOG_FLOAT16_CONVERSIONS(name, T, Pair)                                       \
  inline T __float2##name(float value) { return value; }                                \
  inline T __float2##name##_rn(float value) { return value; }                           \
  inline T __double2##name(double value) { return value; }                              \
  inline T __int2##name##_rn(int value) { return value; }                               \
  inline T __uint2##name##_rn(unsigned value) { return value; }                         \
  inline T __ll2##name##_rn(long long value) { return value; }                          \
  inline T __ull2##name##_rn(unsigned long long value) { return value; }                \
  inline float __##name##2float(T value) { return value; }                              \
  inline T __ushort_as_##name(unsigned short bits) { return T::from_bits(bits); }       \
  inline T __short_as_##name(short bits) { return T::from_bits((unsigned short)bits); } \
  inline unsigned short __##name##_as_ushort(T value) { return value.__x; }             \
  inline short __##name##_as_short(T value) { return (short)value.__x; }                \
  inline Pair make_##name##2(T low, T high) { return {low, high}; }                     \
  inline Pair __halves2##name##2(T low, T high) { return {low, high}; }                 \
  inline Pair __floats2##name##2_rn(float low, float high) { return {low, high}; }      \
  inline Pair __float2##name##2_rn(float value) { return {value, value}; }              \
  inline Pair __float22##name##2_rn(float2 values) { return {values.x, values.y}; }     \
  inline float2 __##name##22float2(Pair values) { return {values.x, values.y}; }        \
  inline T __low2##name(Pair values) { return values.x; }                               \
  inline T __high2##name(Pair values) { return values.y; }
