// The reductions that a program checks, and what each must yield. A program includes this once.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "harness.h"
#include "step.h"

// X(name in the API, type, operation, model). Each costs nvcc six collectives, so GPUs get fewer.
// clang-format off
#ifdef __CUDACC__
#define CHECKED_REDUCTIONS(X)         \
  X(float, float, sum, CancellingSum) \
  X(half, half, sum, Sum)             \
  X(bfloat16, __nv_bfloat16, sum, Sum) \
  X(double, double, sum, Sum)         \
  X(int, int, max, Max)               \
  X(uint8, uint8_t, xor, Xor)
#else
#define CHECKED_ARITHMETIC(X, name, T) \
  X(name, T, sum, Sum) X(name, T, prod, Product) X(name, T, min, Min) X(name, T, max, Max)
#define CHECKED_INTEGER(X, name, T) \
  CHECKED_ARITHMETIC(X, name, T) X(name, T, and, And) X(name, T, or, Or) X(name, T, xor, Xor)
#define CHECKED_REDUCTIONS(X)           \
  X(float, float, sum, CancellingSum)   \
  CHECKED_ARITHMETIC(X, float, float)   \
  CHECKED_ARITHMETIC(X, double, double) \
  CHECKED_ARITHMETIC(X, int8, int8_t)   \
  CHECKED_ARITHMETIC(X, short, short)   \
  CHECKED_ARITHMETIC(X, long, long)     \
  CHECKED_INTEGER(X, int32, int32_t)    \
  CHECKED_INTEGER(X, uint8, uint8_t)    \
  CHECKED_INTEGER(X, uint16, uint16_t)  \
  CHECKED_INTEGER(X, uint, unsigned)    \
  CHECKED_INTEGER(X, uint64, uint64_t)
#endif
// clang-format on

namespace checks {

// Each model has operands that keep its result telling: no overflow, and not all zeros or ones.
struct Signed {
  // Sevenths round at every addition, so a sum in any other order has other bits.
  template <class T>
  static T operand(std::uint64_t hash, int /*rank*/) {
    const int whole = static_cast<int>(hash % 2001) - 1000;
    return std::is_integral_v<T> ? static_cast<T>(whole) : static_cast<T>(whole) / 7;
  }
};

struct Sum : Signed {
  template <class T>
  static T apply(T a, T b) {
    return a + b;
  }
};

struct Min : Signed {
  template <class T>
  static T apply(T a, T b) {
    return std::min(a, b);
  }
};

struct Max : Signed {
  template <class T>
  static T apply(T a, T b) {
    return std::max(a, b);
  }
};

struct Xor : Signed {
  template <class T>
  static T apply(T a, T b) {
    return a ^ b;
  }
};

// Four ranks give 1 in rank order, 0 in pairs, and 2 in other orders.
struct CancellingSum : Sum {
  template <class T>
  static T operand(std::uint64_t /*hash*/, int rank) {
    constexpr T kCycle[] = {1e8, 1, -1e8, 1};
    return kCycle[rank % 4];
  }
};

struct Product {
  template <class T>
  static T operand(std::uint64_t hash, int /*rank*/) {
    return static_cast<T>(hash % 3 + 1);
  }
  template <class T>
  static T apply(T a, T b) {
    return a * b;
  }
};

struct Or {
  template <class T>
  static T operand(std::uint64_t hash, int /*rank*/) {
    return static_cast<T>(std::uint64_t{1} << hash % (8 * sizeof(T)));
  }
  template <class T>
  static T apply(T a, T b) {
    return a | b;
  }
};

struct And {
  template <class T>
  static T operand(std::uint64_t hash, int rank) {
    return ~Or::operand<T>(hash, rank);
  }
  template <class T>
  static T apply(T a, T b) {
    return a & b;
  }
};

// Ranks are combined in order, and half types in float.
template <class T, class Model>
struct ReductionModel {
  using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

  static T operand(std::uint64_t seed, int rank, std::size_t i) {
    const std::uint64_t hash = mix(mix(seed, rank), i);
    // Only within a node is the order of a sum fixed, so across nodes it must be exact.
    static const bool must_be_exact = nodes().size() > 1 || std::getenv("SUNDOG_P2P") != nullptr;
    if (must_be_exact && std::is_floating_point_v<Wide> && std::is_base_of_v<Sum, Model>) {
      return static_cast<T>(static_cast<Wide>(hash % 15));
    }
    return static_cast<T>(Model::template operand<Wide>(hash, rank));
  }

  static void write_operands(std::uint8_t* bytes, std::size_t count, std::uint64_t seed, int rank) {
    for (std::size_t i = 0; i < count; i++) {
      const T value = operand(seed, rank, i);
      std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
    }
  }

  static void write_results(std::uint8_t* bytes, std::size_t count, std::uint64_t seed, int ranks) {
    for (std::size_t i = 0; i < count; i++) {
      auto total = static_cast<Wide>(operand(seed, 0, i));
      for (int rank = 1; rank < ranks; rank++) {
        total = Model::apply(total, static_cast<Wide>(operand(seed, rank, i)));
      }
      const auto value = static_cast<T>(total);
      std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
    }
  }
};

// NOLINTNEXTLINE(misc-definitions-in-headers): the list depends on the program's compiler
const std::vector<Reduction>& reductions() {
#define ENTRY(name, T, op, Model)                                         \
  {#name " " #Model, sizeof(T), ReductionModel<T, Model>::write_operands, \
   ReductionModel<T, Model>::write_results},
  static const std::vector<Reduction> table = {CHECKED_REDUCTIONS(ENTRY)};
#undef ENTRY
  return table;
}

}  // namespace checks
