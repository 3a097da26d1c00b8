// CUDA's intrinsics on the bytes or the halves of a word, and those for dynamic programming.
#pragma once
#pragma GCC system_header

#include <type_traits>

#include "integers.h"

namespace sundog {
namespace cpu_cuda {

template <class Part>
int part_of(unsigned word, unsigned index) {
  return (Part)(word >> 8 * sizeof(Part) * index);
}

template <class Part>
int saturated(int value) {
  const int most = (1 << (8 * sizeof(Part) - std::is_signed<Part>::value)) - 1;
  return ::max(::min(value, most), std::is_signed<Part>::value ? -most - 1 : 0);
}

template <class Part>
unsigned by_parts(unsigned x, unsigned y, unsigned z, int (*rule)(int a, int b, int c)) {
  Part parts[4 / sizeof(Part)];
  for (unsigned i = 0; i < 4 / sizeof(Part); i++) {
    parts[i] = (Part)rule(part_of<Part>(x, i), part_of<Part>(y, i), part_of<Part>(z, i));
  }
  return same_bits<unsigned>(parts);
}

// Of the parts of `x` with as many bytes of `y`.
template <class Part, class Byte>
unsigned dot_product(unsigned x, unsigned y, unsigned sum) {
  for (unsigned i = 0; i < 4 / sizeof(Part); i++) sum += part_of<Part>(x, i) * part_of<Byte>(y, i);
  return sum;
}

}  // namespace cpu_cuda
}  // namespace sundog

// Templates, so that they cost a compiler little unless they are used.
#define SUNDOG_PACKED(name, T, rule)                                                 \
  template <class Part = T>                                                          \
  unsigned __v##name(unsigned x, unsigned y = 0, unsigned z = 0) {                   \
    using namespace sundog::cpu_cuda;                                                \
    return by_parts<Part>(x, y, z, [](int a, int b, int c) -> int { return rule; }); \
  }
#define SUNDOG_SIGNED(name, rule) \
  SUNDOG_PACKED(name##2, int16_t, rule) SUNDOG_PACKED(name##4, int8_t, rule)
#define SUNDOG_UNSIGNED(name, rule) \
  SUNDOG_PACKED(name##2, uint16_t, rule) SUNDOG_PACKED(name##4, uint8_t, rule)
#define SUNDOG_EITHER(name, rule) SUNDOG_SIGNED(name##s, rule) SUNDOG_UNSIGNED(name##u, rule)
#define SUNDOG_TEST(Signs, name, test) Signs(set##name, (test)) Signs(cmp##name, -(test))

SUNDOG_SIGNED(abs, a < 0 ? -a : a)
SUNDOG_SIGNED(absss, saturated<Part>(a < 0 ? -a : a))
SUNDOG_SIGNED(neg, -a)
SUNDOG_SIGNED(negss, saturated<Part>(-a))
SUNDOG_SIGNED(add, a + b)
SUNDOG_SIGNED(addss, saturated<Part>(a + b))
SUNDOG_UNSIGNED(addus, saturated<Part>(a + b))
SUNDOG_SIGNED(sub, a - b)
SUNDOG_SIGNED(subss, saturated<Part>(a - b))
SUNDOG_UNSIGNED(subus, saturated<Part>(a - b))
SUNDOG_UNSIGNED(haddu, (a + b) / 2)
SUNDOG_EITHER(avg, (a + b + (a + b < 0 ? -1 : 1)) / 2)
SUNDOG_EITHER(absdiff, a < b ? b - a : a - b)
SUNDOG_EITHER(min, ::min(a, b))
SUNDOG_EITHER(max, ::max(a, b))
SUNDOG_TEST(SUNDOG_SIGNED, eq, a == b)
SUNDOG_TEST(SUNDOG_SIGNED, ne, a != b)
SUNDOG_TEST(SUNDOG_EITHER, lt, a < b)
SUNDOG_TEST(SUNDOG_EITHER, le, a <= b)
SUNDOG_TEST(SUNDOG_EITHER, gt, a > b)
SUNDOG_TEST(SUNDOG_EITHER, ge, a >= b)

#define SUNDOG_SUM_OF_DIFFERENCES(kind, Part)                                                \
  template <class P = Part>                                                                  \
  unsigned __vsad##kind(unsigned x, unsigned y) {                                            \
    return sundog::cpu_cuda::dot_product<P, uint8_t>(__vabsdiff##kind(x, y), 0x01010101, 0); \
  }
SUNDOG_SUM_OF_DIFFERENCES(s2, uint16_t)
SUNDOG_SUM_OF_DIFFERENCES(u2, uint16_t)
SUNDOG_SUM_OF_DIFFERENCES(s4, uint8_t)
SUNDOG_SUM_OF_DIFFERENCES(u4, uint8_t)

#define SUNDOG_DOT_PRODUCTS(T, Half, Byte, Halves, Bytes)                                        \
  inline T __dp4a(T x, T y, T sum) {                                                             \
    return sundog::cpu_cuda::dot_product<Byte, Byte>(x, y, sum);                                 \
  }                                                                                              \
  inline T __dp2a_lo(T x, T y, T sum) {                                                          \
    return sundog::cpu_cuda::dot_product<Half, Byte>(x, y, sum);                                 \
  }                                                                                              \
  inline T __dp2a_hi(T x, T y, T sum) { return __dp2a_lo(x, y >> 16, sum); }                     \
  inline T __dp4a(Bytes x, Bytes y, T sum) {                                                     \
    return __dp4a(sundog::cpu_cuda::same_bits<T>(x), sundog::cpu_cuda::same_bits<T>(y), sum);    \
  }                                                                                              \
  inline T __dp2a_lo(Halves x, Bytes y, T sum) {                                                 \
    return __dp2a_lo(sundog::cpu_cuda::same_bits<T>(x), sundog::cpu_cuda::same_bits<T>(y), sum); \
  }                                                                                              \
  inline T __dp2a_hi(Halves x, Bytes y, T sum) {                                                 \
    return __dp2a_hi(sundog::cpu_cuda::same_bits<T>(x), sundog::cpu_cuda::same_bits<T>(y), sum); \
  }
SUNDOG_DOT_PRODUCTS(int, int16_t, int8_t, short2, char4)
SUNDOG_DOT_PRODUCTS(unsigned, uint16_t, uint8_t, ushort2, uchar4)

// A name that ends in relu gives no less than 0. One with a b also says whether it picked its first
// operand.
#define SUNDOG_WHOLE(pick, kind, T)                                                        \
  inline T __vi##pick##3_##kind(T a, T b, T c) { return pick(pick(a, b), c); }             \
  inline T __viadd##pick##_##kind(T a, T b, T c) { return pick((T)((unsigned)a + b), c); } \
  inline T __vib##pick##_##kind(T a, T b, bool* is_first) {                                \
    return *is_first = pick(a, b) == a, pick(a, b);                                        \
  }
#define SUNDOG_HALVES(pick, kind, T)                                               \
  SUNDOG_PACKED(i##pick##3_##kind##16x2, T, ::pick(::pick(a, b), c))               \
  SUNDOG_PACKED(iadd##pick##_##kind##16x2, T, ::pick((int)(Part)(a + b), c))       \
  template <class = void>                                                          \
  unsigned __vib##pick##_##kind##16x2(unsigned x, unsigned y, bool* is_high_first, \
                                      bool* is_low_first) {                        \
    const unsigned picked = __v##pick##kind##2(x, y);                              \
    *is_high_first = picked >> 16 == x >> 16;                                      \
    *is_low_first = picked << 16 == x << 16;                                       \
    return picked;                                                                 \
  }
#define SUNDOG_DYNAMIC_PROGRAMMING(pick)                                           \
  SUNDOG_WHOLE(pick, s32, int)                                                     \
  SUNDOG_WHOLE(pick, u32, unsigned)                                                \
  SUNDOG_HALVES(pick, s, int16_t)                                                  \
  SUNDOG_HALVES(pick, u, uint16_t)                                                 \
  inline int __vi##pick##_s32_relu(int a, int b) { return max(pick(a, b), 0); }    \
  inline int __vi##pick##3_s32_relu(int a, int b, int c) {                         \
    return max(__vi##pick##3_s32(a, b, c), 0);                                     \
  }                                                                                \
  inline int __viadd##pick##_s32_relu(int a, int b, int c) {                       \
    return max(__viadd##pick##_s32(a, b, c), 0);                                   \
  }                                                                                \
  SUNDOG_PACKED(i##pick##_s16x2_relu, int16_t, ::max(::pick(a, b), 0))             \
  SUNDOG_PACKED(i##pick##3_s16x2_relu, int16_t, ::max(::pick(::pick(a, b), c), 0)) \
  SUNDOG_PACKED(iadd##pick##_s16x2_relu, int16_t, ::max(::pick((int)(Part)(a + b), c), 0))
SUNDOG_DYNAMIC_PROGRAMMING(min)
SUNDOG_DYNAMIC_PROGRAMMING(max)

#undef SUNDOG_DYNAMIC_PROGRAMMING
#undef SUNDOG_HALVES
#undef SUNDOG_WHOLE
#undef SUNDOG_DOT_PRODUCTS
#undef SUNDOG_SUM_OF_DIFFERENCES
#undef SUNDOG_TEST
#undef SUNDOG_EITHER
#undef SUNDOG_UNSIGNED
#undef SUNDOG_SIGNED
#undef SUNDOG_PACKED
