// The arithmetic of reductions, shared by the CPU's loops and the GPU's.
#pragma once

#include "sundog/arch/compiler.h"
#include "sundog/arch/narrow_float.h"

namespace sundog::arch {

enum class Type : std::uint8_t {
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat8e4m3,
  kFloat8e5m2,
  kHalf,
  kBfloat16,
  kFloat,
  kDouble,
  kLongDouble,  // this and the complex types exist only on CPUs
  kComplexFloat,
  kComplexDouble,
};

enum class Op : std::uint8_t { kSum, kProduct, kMin, kMax, kAnd, kOr, kXor };

template <class Real>
struct Complex {
  Real real;
  Real imaginary;

  friend SUNDOG_INLINE Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
  friend SUNDOG_INLINE Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.real * b.imaginary + a.imaginary * b.real};
  }
};

template <class T>
constexpr Type type_of_arithmetic() {
  static_assert(std::is_arithmetic<T>::value, "a face must specialise kTypeOf for this type");
  if (std::is_same<T, float>::value) return Type::kFloat;
  if (std::is_same<T, double>::value) return Type::kDouble;
  if (std::is_same<T, long double>::value) return Type::kLongDouble;
  const int log_width = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
  return static_cast<Type>(log_width + (std::is_signed<T>::value ? 4 : 0));
}

// The Type of a C type. A face specialises this for its own half and complex types.
template <class T>
inline constexpr Type kTypeOf = type_of_arithmetic<T>();

// The value that stands for a Type in arithmetic.
template <Type T>
SUNDOG_INLINE auto element() {
  if constexpr (T == Type::kUint8) return std::uint8_t{};
  if constexpr (T == Type::kUint16) return std::uint16_t{};
  if constexpr (T == Type::kUint32) return std::uint32_t{};
  if constexpr (T == Type::kUint64) return std::uint64_t{};
  if constexpr (T == Type::kInt8) return std::int8_t{};
  if constexpr (T == Type::kInt16) return std::int16_t{};
  if constexpr (T == Type::kInt32) return std::int32_t{};
  if constexpr (T == Type::kInt64) return std::int64_t{};
  if constexpr (T == Type::kFloat8e4m3) return Float8e4m3{};
  if constexpr (T == Type::kFloat8e5m2) return Float8e5m2{};
  if constexpr (T == Type::kHalf) return Half{};
  if constexpr (T == Type::kBfloat16) return Bfloat16{};
  if constexpr (T == Type::kFloat) return float{};
  if constexpr (T == Type::kDouble) return double{};
#ifndef __CUDACC__
  if constexpr (T == Type::kLongDouble) return 0.0L;
  if constexpr (T == Type::kComplexFloat) return Complex<float>{};
  if constexpr (T == Type::kComplexDouble) return Complex<double>{};
#endif
}

SUNDOG_INLINE constexpr std::size_t width_of(Type type) {
  if (type <= Type::kInt64) return std::size_t{1} << (static_cast<int>(type) % 4);
  if (type <= Type::kBfloat16) return type < Type::kHalf ? 1 : 2;
  if (type == Type::kFloat) return 4;
  return type == Type::kDouble || type == Type::kComplexFloat ? 8 : 16;
}

// Unlike std::isnan, this serves integers and kernels too.
template <class T>
SUNDOG_INLINE bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// A reduction known at compile time, as in a user's kernel, which then holds no other's code.
template <Type T, Op O>
struct StaticReduction {
  using Element = decltype(element<T>());
  // Narrow floats are summed in float and rounded once.
  using Partial = std::conditional_t<(T > Type::kInt64 && T < Type::kFloat), float, Element>;

  template <class Use>
  SUNDOG_INLINE void visit(Use use) const {
    // Only min and max look at a sign. The rest run unsigned, where overflow is defined.
    if constexpr (T >= Type::kInt8 && T <= Type::kInt64 && O != Op::kMin && O != Op::kMax) {
      use(StaticReduction<static_cast<Type>(static_cast<int>(T) - 4), O>{});
    } else {
      use(*this);
    }
  }

  static SUNDOG_INLINE Partial combine(Partial a, Partial b) {
    if constexpr (O == Op::kSum) return static_cast<Partial>(a + b);
    // A comparison with a NaN is false, which drops one in `b`. So only NaNs alone give a NaN.
    if constexpr (O == Op::kMin) return is_nan(a) ? b : b < a ? b : a;
    if constexpr (O == Op::kMax) return is_nan(a) ? b : a < b ? b : a;
    if constexpr (O == Op::kAnd) return a & b;
    if constexpr (O == Op::kOr) return a | b;
    if constexpr (O == Op::kXor) return a ^ b;
    // Two 16-bit factors would be promoted to int, and could overflow that.
    if constexpr (O == Op::kProduct && T == Type::kUint16) {
      return static_cast<Partial>(std::uint32_t{a} * b);
    } else if constexpr (O == Op::kProduct) {
      return static_cast<Partial>(a * b);
    }
  }
};

// For a call that only moves data.
struct NoReduction {
  template <class Use>
  SUNDOG_INLINE void visit(Use /*use*/) const {}
};

// Calls `use` with an integral_constant that holds `type`.
template <Type First = Type::kUint8, class Use>
SUNDOG_INLINE void visit_type(Type type, Use use) {
#ifdef __CUDACC__
  constexpr Type kLast = Type::kDouble;
#else
  constexpr Type kLast = Type::kComplexDouble;
#endif
  if (type == First) return use(std::integral_constant<Type, First>{});
  if constexpr (First != kLast)
    visit_type<static_cast<Type>(static_cast<int>(First) + 1)>(type, use);
}

// A reduction known at run time. The faces admit only pairs that make sense.
struct Reduction {
  Type type = Type::kUint8;
  Op op = Op::kSum;

  // Calls `use` with the matching StaticReduction.
  template <class Use>
  SUNDOG_INLINE void visit(Use use) const {
    visit_type(type, [&](auto known) SUNDOG_LAMBDA { visit_op<decltype(known)::value>(use); });
  }

 private:
  template <Type T, Op First = Op::kSum, class Use>
  SUNDOG_INLINE void visit_op(Use use) const {
    constexpr Op kLast = T <= Type::kInt64        ? Op::kXor
                         : T <= Type::kLongDouble ? Op::kMax
                                                  : Op::kProduct;
    if (op == First) return StaticReduction<T, First>{}.visit(use);
    if constexpr (First != kLast) visit_op<T, static_cast<Op>(static_cast<int>(First) + 1)>(use);
  }
};

// The running reduction of `Bytes` worth of elements, kept in registers. Operands are added in the
// order given, so algorithms that give them in rank order agree on a result's bits.
template <class Static, std::size_t Bytes>
class Accumulator {
 public:
  SUNDOG_INLINE void start(const void* operand) {
    SUNDOG_UNROLL
    for (std::size_t i = 0; i < kCount; i++) partials_[i] = read(operand, i);
  }

  SUNDOG_INLINE void add(const void* operand) {
    SUNDOG_UNROLL
    for (std::size_t i = 0; i < kCount; i++) {
      partials_[i] = Static::combine(partials_[i], read(operand, i));
    }
  }

  SUNDOG_INLINE void write(void* result) const {
    SUNDOG_UNROLL
    for (std::size_t i = 0; i < kCount; i++) {
      const auto value = static_cast<Element>(partials_[i]);
      memcpy(static_cast<char*>(result) + i * sizeof value, &value, sizeof value);
    }
  }

 private:
  using Element = typename Static::Element;
  using Partial = typename Static::Partial;
  static constexpr std::size_t kCount = Bytes / sizeof(Element);

  static SUNDOG_INLINE Partial read(const void* operand, std::size_t i) {
    Element value;
    memcpy(&value, static_cast<const char*>(operand) + i * sizeof value, sizeof value);
    return static_cast<Partial>(value);
  }

  Partial partials_[kCount];
};

}  // namespace sundog::arch
