// The floating-point formats of 8 and 16 bits. Host code includes this too, so it needs only C++11.
#pragma once
#pragma GCC system_header

#include <math.h>

#include <type_traits>

#include "../../cuda_runtime_api.h"
#include "to_integer.h"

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

// `near`, moved to an odd last digit if the exact value lies `error` beyond it. Rounding that to a
// narrower format gives what rounding the exact value would.
inline double rounded_to_odd(double near, long double error) {
  uint64_t bits;
  __builtin_memcpy(&bits, &near, sizeof bits);
  if (!(error < 0 || error > 0) || (bits & 1) != 0) return near;
  return nextafter(near, error < 0 ? -HUGE_VAL : HUGE_VAL);
}

// What __half and __nv_bfloat16 have in common. `Raw` is their bits as a plain structure.
template <class Self, class Raw, class Format>
struct Float16 {
  unsigned short __x;

  Float16() = default;
  constexpr Float16(const Raw& raw) : __x(raw.x) {}
  template <class Number, IfNumber<Number> = 0>
  Float16(Number value) : __x(rounded(value, cudaRoundNearest).__x) {}

  operator Raw() const { return {__x}; }
  operator float() const { return Format::decode(__x); }
  operator float() const volatile { return Format::decode(__x); }
  template <class Integer, typename std::enable_if<std::is_integral<Integer>::value &&
                                                       !std::is_same<Integer, bool>::value,
                                                   int>::type = 0>
  explicit operator Integer() const {
    return to_integer<Integer>(Format::decode(__x), cudaRoundZero);
  }

  static Self from_bits(unsigned short bits) { return Raw{bits}; }

  static Self rounded(long double value, cudaRoundMode mode) {
    const double near = value;
    unsigned short bits = Format::encode(rounded_to_odd(near, value - near), false);
    const long double excess = fabsl(Format::decode(bits)) - fabsl(value);
    const bool is_outward = mode == (value < 0 ? cudaRoundMinInf : cudaRoundPosInf);
    if (is_outward && excess < 0) bits++;
    if (!is_outward && mode != cudaRoundNearest && excess > 0) bits--;
    return from_bits(bits);
  }

  // A double has room for the product, and for any other result to be rounded twice.
  static Self fused(Self a, Self b, Self c) {
    const double product = a.wide() * b.wide();
    const double sum = product + c.wide();
    const double part = sum - product;
    return rounded_to_odd(sum, (product - (sum - part)) + (c.wide() - part));
  }

  double wide() const { return Format::decode(__x); }
};

// The same for __half2 and __nv_bfloat162.
template <class Raw, class Element>
struct alignas(4) Float16Pair {
  Element x, y;

  Float16Pair() = default;
  constexpr Float16Pair(Element low, Element high) : x(low), y(high) {}
  Float16Pair(const Raw& raw) : x(Element::from_bits(raw.x)), y(Element::from_bits(raw.y)) {}
  operator Raw() const { return {x.__x, y.__x}; }
};

}  // namespace cpu_cuda
}  // namespace sundog
