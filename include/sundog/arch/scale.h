// The arithmetic that turns a sum into an average or a weighted sum.
#pragma once

#include "sundog/arch/ordering.h"
#include "sundog/arch/reduction.h"

namespace sundog::arch {

struct Scaling {
  enum Kind : std::uint8_t { kNone, kMultiply, kDivide };

  Kind kind = kNone;
  std::uint64_t value = 0;       // the bits of a factor of the elements' type, or a whole divisor
  const void* factor = nullptr;  // if set, the factor is read from here when it is needed
};

template <Type T>
SUNDOG_INLINE std::uint64_t scale_word(std::uint64_t word, Scaling::Kind kind,
                                       std::uint64_t value) {
  using Element = decltype(element<T>());
  using Partial = typename StaticReduction<T, Op::kProduct>::Partial;
  std::uint64_t scaled = 0;
  SUNDOG_NO_UNROLL
  for (unsigned shift = 0; shift < 64; shift += 8 * sizeof(Element)) {
    auto each = bits_as<Element>(word >> shift);
    if constexpr (T > Type::kInt64) {
      const Partial factor = kind == Scaling::kDivide
                                 ? 1 / static_cast<Partial>(value)
                                 : static_cast<Partial>(bits_as<Element>(value));
      each = static_cast<Element>(static_cast<Partial>(each) * factor);
    } else if (kind == Scaling::kDivide) {
      each = static_cast<Element>(each / static_cast<decltype(+each)>(value));
    } else {
      each = static_cast<Element>(static_cast<std::uint64_t>(each) * value);
    }
    scaled |= bits_as<std::uint64_t>(each) << shift;
  }
  return scaled;
}

// The same for a word of floats in registers. The product is rounded, as it would be in scratch,
// and so is not fused with a sum that follows.
template <class Element, class Word>
SUNDOG_INLINE Word scale_floats(Word word, float factor) {
  Element elements[sizeof word / sizeof(Element)];
  memcpy(static_cast<void*>(elements), &word, sizeof word);
  SUNDOG_UNROLL
  for (Element& each : elements) {
#ifdef SUNDOG_GPU_ARCH
    each = static_cast<Element>(__fmul_rn(static_cast<float>(each), factor));
#else
    const volatile float product = static_cast<float>(each) * factor;
    each = static_cast<Element>(product);
#endif
  }
  memcpy(&word, elements, sizeof word);
  return word;
}

// Scales scratch memory in place. It is aligned, and padded, to whole words of 16 bytes.
template <class Group>
SUNDOG_APART void scale(Type type, Scaling scaling, char* data, unsigned bytes) {
  std::uint64_t value = scaling.value;
  if (scaling.factor != nullptr)
    memcpy(&value, scaling.factor, lesser(width_of(type), sizeof value));
  auto* words = reinterpret_cast<WordPair*>(data);
  visit_type(type, [&](auto known) SUNDOG_LAMBDA {
    constexpr Type kType = decltype(known)::value;
    if constexpr (kType <= Type::kDouble) {
      SUNDOG_NO_UNROLL
      for (unsigned i = Group::rank(); i * sizeof(WordPair) < bytes; i += Group::size()) {
        const WordPair pair = words[i];
        words[i] = {scale_word<kType>(pair.first, scaling.kind, value),
                    scale_word<kType>(pair.second, scaling.kind, value)};
      }
    }
  });
}

}  // namespace sundog::arch
