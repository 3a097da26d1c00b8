// The 8- and 16-bit floating-point formats, with no need for a CUDA toolkit. All round to nearest
// even, and give the same bits on a CPU and a GPU. The CPU's forms have no branches, so they
// vectorise.
#pragma once

#include "sundog/arch/compiler.h"

namespace sundog::arch {

constexpr std::uint32_t kFloatSign = 0x8000'0000;
constexpr std::uint32_t kFloatInfinity = 0x7f80'0000;
constexpr std::uint32_t kNarrowNan = 0x7fff;

// Unlike ?:, a mask does not tempt the compiler to move arithmetic under a branch.
SUNDOG_INLINE std::uint32_t choose(bool first, std::uint32_t a, std::uint32_t b) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(first);
  return (a & mask) | (b & ~mask);
}

// The upper half of a float.
struct Bfloat16 {
  std::uint16_t bits;

  Bfloat16() = default;

  explicit SUNDOG_INLINE Bfloat16(float value) {
    const auto wide = bits_as<std::uint32_t>(value);
    const std::uint32_t rounded = (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
    bits = static_cast<std::uint16_t>((wide & ~kFloatSign) > kFloatInfinity ? kNarrowNan : rounded);
  }

  explicit SUNDOG_INLINE operator float() const {
    return bits_as<float>(std::uint32_t{bits} << 16);
  }
};

// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  Half() = default;

#ifdef SUNDOG_GPU_ARCH
  explicit SUNDOG_INLINE Half(float value) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }

  explicit SUNDOG_INLINE operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  explicit SUNDOG_INLINE Half(float value) {
    const auto wide = bits_as<std::uint32_t>(value);
    const std::uint32_t size = wide & ~kFloatSign;
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    const std::uint32_t subnormal = bits_as<std::uint32_t>(bits_as<float>(size) + 0.5F) & 0x7ff;
    const std::uint32_t normal = (size - kRebias + 0xfff + ((size >> 13) & 1)) >> 13;
    const std::uint32_t narrow =
        choose(size < kRebias + (1U << 23), subnormal, lesser(normal, kInfinity));
    const std::uint32_t sign = (wide & kFloatSign) >> 16;
    bits = static_cast<std::uint16_t>(choose(size > kFloatInfinity, kNarrowNan, sign | narrow));
  }

  explicit SUNDOG_INLINE operator float() const {
    const std::uint32_t size = bits & 0x7fffU;
    const auto subnormal =
        bits_as<std::uint32_t>(static_cast<float>(static_cast<int>(size)) * (1.0F / (1 << 24)));
    const std::uint32_t normal = (size << 13) + choose(size >= kInfinity, 2 * kRebias, kRebias);
    return bits_as<float>(((bits & 0x8000U) << 16) | choose(size < 0x400, subnormal, normal));
  }

 private:
  static constexpr std::uint32_t kRebias = (127U - 15U) << 23;
  static constexpr std::uint32_t kInfinity = 0x7c00;
#endif
};

// The 8-bit formats. As in CUDA, a value too large becomes the largest finite one, `Largest`.
template <int Mantissa, std::uint32_t Largest>
struct Float8 {
  std::uint8_t bits;

  Float8() = default;

#if SUNDOG_GPU_ARCH >= 900
  // The hardware converts pairs, and widens only to halves, which hold every value exactly.
  explicit SUNDOG_INLINE Float8(float value) {
    std::uint16_t pair;
    if constexpr (Mantissa == 3) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    }
    bits = static_cast<std::uint8_t>(pair);
  }

  explicit SUNDOG_INLINE operator float() const {
    std::uint32_t halves = std::uint32_t{bits} << 8;  // e5m2 is the upper byte of a half
    if constexpr (Mantissa == 3) {
      asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(std::uint16_t{bits}));
    }
    return static_cast<float>(bits_as<Half>(halves));
  }
#else
  explicit SUNDOG_INLINE Float8(float value) {
    const auto wide = bits_as<std::uint32_t>(value);
    const std::uint32_t size = wide & ~kFloatSign;
    // Floats near kAnchor are as far apart as our subnormals, so the addition does the rounding.
    constexpr std::uint32_t kAnchor = kRebias + ((kCut + 1) << 23);
    const std::uint32_t subnormal =
        bits_as<std::uint32_t>(bits_as<float>(size) + bits_as<float>(std::uint32_t{kAnchor})) -
        kAnchor;
    const std::uint32_t normal =
        (size - kRebias + (1U << (kCut - 1)) - 1 + ((size >> kCut) & 1)) >> kCut;
    const std::uint32_t narrow =
        choose(size < kRebias + (1U << 23), subnormal, lesser(normal, Largest));
    bits = static_cast<std::uint8_t>(
        choose(size > kFloatInfinity, 0x7f, (wide & kFloatSign) >> 24 | narrow));
  }

  explicit SUNDOG_INLINE operator float() const {
    const std::uint32_t size = bits & 0x7fU;
    // Read with the smallest normal exponent, a subnormal is too large by just that power of two.
    const auto least_normal = bits_as<float>(kRebias + (1U << 23));
    const float subnormal = bits_as<float>((size << kCut) + kRebias + (1U << 23)) - least_normal;
    const std::uint32_t finite =
        choose(size >> Mantissa == 0, bits_as<std::uint32_t>(subnormal), (size << kCut) + kRebias);
    return bits_as<float>((bits & 0x80U) << 24 |
                          choose(size > Largest, kFloatInfinity | size << kCut, finite));
  }

 private:
  static constexpr std::uint32_t kCut = 23 - Mantissa;
  static constexpr std::uint32_t kRebias = (128U - (64U >> Mantissa)) << 23;
#endif
};

using Float8e4m3 = Float8<3, 0x7e>;
using Float8e5m2 = Float8<2, 0x7b>;

}  // namespace sundog::arch
