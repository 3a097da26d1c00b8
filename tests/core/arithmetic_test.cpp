// The narrow floats against their definition, and the reduce loops against scalar arithmetic.
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "host/reduce.h"
#include "property.h"

namespace sundog::test {
namespace {

using arch::Bfloat16;
using arch::Half;
using arch::Op;
using arch::Type;

template <class Narrow>
class NarrowFloat : public testing::Test {
 protected:
  static constexpr int kFractionBits = std::is_same_v<Narrow, Half> ? 10 : 7;
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFractionBits;
  static constexpr int kSign = 0x8000;

  // Infinity counts as the next power of two, which is what rounding takes it for.
  static double value_of(int bits) {
    const int exponent = bits >> kFractionBits;
    const int fraction = bits % (1 << kFractionBits) + (exponent > 0 ? 1 << kFractionBits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - kBias - kFractionBits);
  }

  static float widen(int bits) {
    return static_cast<float>(std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits)));
  }
  static int narrow(float value) { return Narrow(value).bits; }
};

using NarrowTypes = testing::Types<Half, Bfloat16>;
TYPED_TEST_SUITE(NarrowFloat, NarrowTypes);

TYPED_TEST(NarrowFloat, EveryFiniteValueWidensExactlyAndComesBack) {
  for (int bits = 0; bits < this->kInfinity; bits++) {
    ASSERT_EQ(this->widen(bits), this->value_of(bits)) << bits;
    ASSERT_EQ(this->widen(bits | this->kSign), -this->value_of(bits)) << bits;
    ASSERT_EQ(this->narrow(this->widen(bits)), bits);
    ASSERT_EQ(this->narrow(-this->widen(bits)), bits | this->kSign);
  }
}

TYPED_TEST(NarrowFloat, EveryTieGoesToTheEvenNeighbour) {
  for (int bits = 0; bits < this->kInfinity; bits++) {
    const auto tie = static_cast<float>((this->value_of(bits) + this->value_of(bits + 1)) / 2);
    ASSERT_EQ(this->narrow(tie), bits + bits % 2);
    ASSERT_EQ(this->narrow(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(this->narrow(std::nextafter(tie, INFINITY)), bits + 1);
  }
}

TYPED_TEST(NarrowFloat, InfinitiesAndNansStayWhatTheyAre) {
  EXPECT_EQ(this->widen(this->kInfinity), INFINITY);
  EXPECT_EQ(this->narrow(-INFINITY), this->kInfinity | this->kSign);
  for (int bits = this->kInfinity + 1; bits < this->kSign; bits++) {
    ASSERT_TRUE(std::isnan(this->widen(bits))) << bits;
  }
  for (const std::uint32_t nan : {0x7f80'0001U, 0x7fc0'0000U, 0x7fff'ffffU, 0xffff'ffffU}) {
    EXPECT_TRUE(std::isnan(this->widen(this->narrow(std::bit_cast<float>(nan))))) << nan;
  }
}

TYPED_TEST(NarrowFloat, AnyFloatGoesToTheNearestValue) {
  EXPECT_TRUE(holds([&] {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(pick(0, 0x7f7f'ffff)));
    const int bits = this->narrow(value);
    RC_ASSERT(bits <= this->kInfinity);
    RC_ASSERT(bits == 0 || value >= (this->value_of(bits - 1) + this->value_of(bits)) / 2);
    RC_ASSERT(bits == this->kInfinity ||
              value <= (this->value_of(bits) + this->value_of(bits + 1)) / 2);
  }));
}

// The 8-bit formats are small enough to go through every value. They saturate.
template <class Narrow>
void check_float8(int fraction_bits, int largest, float largest_value) {
  const int bias = (1 << (6 - fraction_bits)) - 1;
  const auto value_of = [&](int bits) {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(static_cast<float>(fraction), std::max(exponent, 1) - bias - fraction_bits);
  };
  const auto widen = [](int bits) {
    return static_cast<float>(std::bit_cast<Narrow>(static_cast<std::uint8_t>(bits)));
  };
  const auto narrow = [](float value) -> int { return Narrow(value).bits; };

  ASSERT_EQ(value_of(largest), largest_value);
  for (int bits = 0; bits <= largest; bits++) {
    const float value = value_of(bits);
    const float tie = (value + value_of(bits + 1)) / 2;
    ASSERT_TRUE(widen(bits) == value && widen(bits | 0x80) == -value) << bits;
    ASSERT_TRUE(narrow(value) == bits && narrow(-value) == (bits | 0x80)) << bits;
    ASSERT_EQ(narrow(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(narrow(tie), std::min(bits + bits % 2, largest));
    ASSERT_EQ(narrow(std::nextafter(tie, INFINITY)), std::min(bits + 1, largest));
  }
  EXPECT_EQ(narrow(1e-40F), 0);
  EXPECT_EQ(narrow(3e38F), largest);
  EXPECT_EQ(narrow(-INFINITY), largest | 0x80);
  EXPECT_TRUE(std::isnan(widen(narrow(-NAN))));
  for (int bits = largest + 1; bits < 0x80; bits++) {
    const bool is_infinite = bits == 0x7c;  // only e5m2 has an infinity
    EXPECT_TRUE(is_infinite ? widen(bits) == INFINITY : std::isnan(widen(bits))) << bits;
  }
}

TEST(Float8, E4m3FollowsItsDefinition) { check_float8<arch::Float8e4m3>(3, 0x7e, 448); }
TEST(Float8, E5m2FollowsItsDefinition) { check_float8<arch::Float8e5m2>(2, 0x7b, 57344); }

// A type of element, as the loops should treat it.
struct Model {
  Type type;
  Op last_op;
  std::size_t width;
  std::size_t significant_bytes;
  void (*draw)(std::mt19937_64& random, char* element);
  void (*reduce)(Op op, const std::vector<const char*>& sources, std::size_t at, char* result);
};

template <class T>
constexpr bool kIsComplex = requires(T value) {
  value.imaginary;
};

// Floats have full fractions, so that a wrong order or a missing rounding changes the result.
template <class T, class Wide>
T draw(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random());
  } else if constexpr (kIsComplex<T>) {
    using Real = decltype(T::real);
    return {draw<Real, Real>(random), draw<Real, Real>(random)};
  } else {
    const auto fraction = static_cast<Wide>(static_cast<std::int64_t>(random()));
    return static_cast<T>(std::ldexp(fraction, -58 - static_cast<int>(random() % 12)));
  }
}

template <class T>
T combine(Op op, T a, T b) {
  if constexpr (kIsComplex<T>) {
    if (op == Op::kSum) return {a.real + b.real, a.imaginary + b.imaginary};
    // Stored one by one, or a vectoriser may fuse them in spite of the compiler's flags.
    const volatile decltype(T::real) products[] = {a.real * b.real, a.imaginary * b.imaginary,
                                                   a.real * b.imaginary, a.imaginary * b.real};
    return {products[0] - products[1], products[2] + products[3]};
  } else {
    if (op == Op::kMin) return std::min(a, b);
    if (op == Op::kMax) return std::max(a, b);
    if constexpr (std::is_integral_v<T>) {
      if (op == Op::kAnd) return a & b;
      if (op == Op::kOr) return a | b;
      if (op == Op::kXor) return a ^ b;
      return static_cast<T>(op == Op::kSum ? std::uint64_t(a) + b : std::uint64_t(a) * b);
    } else {
      return op == Op::kSum ? a + b : a * b;
    }
  }
}

template <class T, class Wide = T>
Model model_of(Type type) {
  // An x87 number is followed by padding.
  const bool is_padded = std::numeric_limits<T>::digits == 64 && sizeof(T) == 16;
  return {type,
          kIsComplex<T>           ? Op::kProduct
          : std::is_integral_v<T> ? Op::kXor
                                  : Op::kMax,
          sizeof(T),
          is_padded ? 10 : sizeof(T),
          [](std::mt19937_64& random, char* element) {
            *reinterpret_cast<T*>(element) = draw<T, Wide>(random);
          },
          [](Op op, const std::vector<const char*>& sources, std::size_t at, char* result) {
            const auto operand = [&](std::size_t i) {
              return static_cast<Wide>(*reinterpret_cast<const T*>(sources[i] + at));
            };
            Wide partial = operand(0);
            for (std::size_t i = 1; i < sources.size(); i++) {
              partial = combine(op, partial, operand(i));
            }
            *reinterpret_cast<T*>(result + at) = static_cast<T>(partial);
          }};
}

const std::vector<Model>& models() {
  static const std::vector<Model> all = {model_of<std::uint8_t>(Type::kUint8),
                                         model_of<std::uint16_t>(Type::kUint16),
                                         model_of<std::uint32_t>(Type::kUint32),
                                         model_of<std::uint64_t>(Type::kUint64),
                                         model_of<std::int8_t>(Type::kInt8),
                                         model_of<std::int16_t>(Type::kInt16),
                                         model_of<std::int32_t>(Type::kInt32),
                                         model_of<std::int64_t>(Type::kInt64),
                                         model_of<arch::Float8e4m3, float>(Type::kFloat8e4m3),
                                         model_of<arch::Float8e5m2, float>(Type::kFloat8e5m2),
                                         model_of<Half, float>(Type::kHalf),
                                         model_of<Bfloat16, float>(Type::kBfloat16),
                                         model_of<float>(Type::kFloat),
                                         model_of<double>(Type::kDouble),
                                         model_of<long double>(Type::kLongDouble),
                                         model_of<arch::Complex<float>>(Type::kComplexFloat),
                                         model_of<arch::Complex<double>>(Type::kComplexDouble)};
  return all;
}

void check_reduction(arch::ReduceLoop loop) {
  const Model& model = models()[pick(0, std::ssize(models()) - 1)];
  const auto op = static_cast<Op>(pick(0, static_cast<int>(model.last_op)));
  const std::size_t bytes = pick(0, 600 / model.width) * model.width;
  std::mt19937_64 random(pick(0, 1000));

  // Each buffer is a separate allocation that ends with its data, so ASan sees any overrun.
  std::vector<std::vector<char>> storage;
  const auto new_buffer = [&] {
    const std::size_t skew = pick(1, 4) * model.width;
    char* buffer = storage.emplace_back(skew + bytes).data() + skew;
    for (std::size_t at = 0; at < bytes; at += model.width) model.draw(random, buffer + at);
    return buffer;
  };
  std::vector<const char*> sources;
  std::vector<char*> dests{new_buffer()};
  for (auto count = pick(1, 7); count > 0; count--) {
    char* source = new_buffer();
    sources.push_back(source);
    if (pick(0, 3) == 0) dests.push_back(source);
  }

  char* expected = new_buffer();
  for (std::size_t at = 0; at < bytes; at += model.width) model.reduce(op, sources, at, expected);
  loop({model.type, op}, dests.data(), std::ssize(dests), sources.data(), std::ssize(sources),
       bytes);
  for (const char* dest : dests) {
    for (std::size_t at = 0; at < bytes; at += model.width) {
      if (std::memcmp(dest + at, expected + at, model.significant_bytes) == 0) continue;
      RC_FAIL("element " + std::to_string(at / model.width) + " is wrong");
    }
  }
}

// Element i has a NaN in the sources that the bits of i name, and otherwise a value of the
// source's.
template <class T, class Wide = T>
void check_nans(arch::ReduceLoop loop, Type type) {
  constexpr std::array<Wide, 4> kValues{2, -3, 4, -1};
  constexpr std::size_t kCount = 16 * 9 + 15;  // whole blocks of any type, and single elements
  std::array<std::vector<T>, kValues.size()> operands;
  std::vector<const char*> sources;
  for (std::size_t source = 0; source < operands.size(); source++) {
    for (std::size_t i = 0; i < kCount; i++) {
      const Wide nan = i / 16 % 2 == 0 ? NAN : -NAN;
      operands[source].push_back(static_cast<T>((i >> source & 1) != 0 ? nan : kValues[source]));
    }
    sources.push_back(reinterpret_cast<const char*>(operands[source].data()));
  }
  for (const Op op : {Op::kMin, Op::kMax}) {
    std::vector<T> results(kCount);
    char* const dest = reinterpret_cast<char*>(results.data());
    loop({type, op}, &dest, 1, sources.data(), std::ssize(sources), kCount * sizeof(T));
    for (std::size_t i = 0; i < kCount; i++) {
      Wide expected = NAN;
      for (const std::vector<T>& operand : operands) {
        const auto value = static_cast<Wide>(operand[i]);
        expected = op == Op::kMin ? std::fmin(expected, value) : std::fmax(expected, value);
      }
      const auto result = static_cast<Wide>(results[i]);
      ASSERT_TRUE(i % 16 == 15 ? std::isnan(result) : result == expected)
          << "type " << static_cast<int>(type) << ", element " << i << ": " << result;
    }
  }
}

TEST(ReduceLoop, MinAndMaxIgnoreNansWhereverTheyAre) {
  for (const Simd simd : {Simd::kBaseline, Simd::kAvx2, Simd::kAvx512}) {
    const arch::ReduceLoop loop = host::reduce_loop(simd);
    check_nans<arch::Float8e4m3, float>(loop, Type::kFloat8e4m3);
    check_nans<arch::Float8e5m2, float>(loop, Type::kFloat8e5m2);
    check_nans<Half, float>(loop, Type::kHalf);
    check_nans<Bfloat16, float>(loop, Type::kBfloat16);
    check_nans<float>(loop, Type::kFloat);
    check_nans<double>(loop, Type::kDouble);
    check_nans<long double>(loop, Type::kLongDouble);
  }
}

TEST(ReduceLoop, BaselineMatchesScalarArithmetic) {
  EXPECT_TRUE(holds([] { check_reduction(host::reduce_loop(Simd::kBaseline)); }));
}

TEST(ReduceLoop, Avx2MatchesScalarArithmetic) {
  if (host::reduce_loop(Simd::kAvx2) == host::reduce_loop(Simd::kBaseline)) {
    GTEST_SKIP() << "this processor has no AVX2";
  }
  EXPECT_TRUE(holds([] { check_reduction(host::reduce_loop(Simd::kAvx2)); }));
}

TEST(ReduceLoop, Avx512MatchesScalarArithmetic) {
  if (host::reduce_loop(Simd::kAvx512) == host::reduce_loop(Simd::kAvx2)) {
    GTEST_SKIP() << "this processor has no AVX-512";
  }
  EXPECT_TRUE(holds([] { check_reduction(host::reduce_loop(Simd::kAvx512)); }));
}

}  // namespace
}  // namespace sundog::test
