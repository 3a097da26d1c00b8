// Waiting for, and testing, variables in this PE's memory that its peers update.
#pragma once

#include "sundog/arch/groups.h"

namespace sundog::rma {

// The codes of both SHMEM faces.
enum Comparison : int { kEqual, kNotEqual, kGreater, kLessOrEqual, kLess, kGreaterOrEqual };

// How many of the variables must meet the condition, and so what is returned.
enum class Quorum : std::uint8_t {
  kAll,   // 1 if all do, else 0
  kAny,   // the index of one that does, else kNone
  kSome,  // how many do; their indices are stored
};

constexpr std::size_t kNone = SIZE_MAX;

// The result when too few do.
SUNDOG_INLINE std::size_t nothing(Quorum quorum) { return quorum == Quorum::kAny ? kNone : 0; }

// An array of integers, each compared with `value`, or with its own element of `values`.
struct Condition {
  const void* variables;
  std::size_t count;
  std::uint8_t width;
  bool is_signed;
  int comparison;
  std::uint64_t value;
  const void* values = nullptr;
  const int* excluded = nullptr;  // a variable is left out if its element here is not zero

  SUNDOG_INLINE bool includes(std::size_t i) const {
    return excluded == nullptr || excluded[i] == 0;
  }

  SUNDOG_INLINE bool is_empty() const {
    for (std::size_t i = 0; i < count; i++) {
      if (includes(i)) return false;
    }
    return true;
  }

  SUNDOG_INLINE const void* variable(std::size_t i) const {
    return static_cast<const char*>(variables) + i * width;
  }

  SUNDOG_INLINE std::uint64_t wanted(std::size_t i) const {
    if (values == nullptr) return value;
    return arch::with_word(width, [&](auto word) -> std::uint64_t {
      memcpy(&word, static_cast<const char*>(values) + i * sizeof word, sizeof word);
      return word;
    });
  }

  SUNDOG_INLINE bool is_met_by(std::size_t i, std::uint64_t seen) const {
    const std::uint64_t a = sort_key(seen);
    const std::uint64_t b = sort_key(wanted(i));
    if (comparison == kEqual) return a == b;
    if (comparison == kNotEqual) return a != b;
    if (comparison == kGreater) return a > b;
    if (comparison == kLessOrEqual) return a <= b;
    return comparison == kLess ? a < b : a >= b;
  }

  // For reports: so many variables, from the `i`-th on.
  SUNDOG_INLINE arch::Awaited awaited(std::size_t i, std::size_t several) const {
    const bool has_one_value = several == 1 || values == nullptr;
    return {variable(i),
            wanted(i),
            0,
            static_cast<std::uint32_t>(several),
            width,
            has_one_value ? static_cast<std::uint8_t>(comparison) : arch::Awaited::kEachItsOwn,
            is_signed};
  }

 private:
  // Integers of any width and sign, made to compare as unsigned words.
  SUNDOG_INLINE std::uint64_t sort_key(std::uint64_t bits) const {
    return (bits << (64 - 8 * width)) ^ (is_signed ? std::uint64_t{1} << 63 : 0);
  }
};

template <class Group>
SUNDOG_INLINE void check_comparison(const Group& group, int comparison) {
  if (comparison >= kEqual && comparison <= kGreaterOrEqual) return;
  group.fail({arch::Problem::kComparison, {std::uint64_t(comparison)}});
}

// Reads a variable that the caller can address. It begins an acquire, which a test or a wait ends:
// so whatever a peer released before it met the condition can be read afterwards.
struct AcquiringReader {
  arch::Scope scope;

  SUNDOG_INLINE std::uint64_t operator()(const void* variable, std::size_t width) const {
    return arch::with_word(width, [&](auto zero) -> std::uint64_t {
      return arch::begin_acquire(static_cast<const decltype(zero)*>(variable), scope);
    });
  }
};

template <class Group, class Reader>
SUNDOG_INLINE std::size_t poll(const Group& group, Reader read, const Condition& condition,
                               Quorum quorum, std::size_t* indices) {
  // Starting anywhere lets repeated calls find every variable that meets the condition.
  const std::size_t count = condition.count;
  const std::size_t first = quorum == Quorum::kAny && count > 1 ? group.arbitrary() % count : 0;
  std::size_t found = 0;
  for (std::size_t step = 0; step < count; step++) {
    const std::size_t i = first + step < count ? first + step : first + step - count;
    if (!condition.includes(i)) continue;
    const bool met = condition.is_met_by(i, read(condition.variable(i), condition.width));
    if (quorum == Quorum::kAll && !met) return 0;
    if (quorum == Quorum::kAny && met) return i;
    if (quorum == Quorum::kSome && met) indices[found++] = i;
  }
  return quorum == Quorum::kAll ? 1 : quorum == Quorum::kAny ? kNone : found;
}

// A failure acquires too, since a program may test for as long as a condition holds.
template <class Group, class Reader>
SUNDOG_INLINE std::size_t test(const Group& group, Reader read, const Condition& condition,
                               Quorum quorum, std::size_t* indices) {
  const std::size_t result = poll(group, read, condition, quorum, indices);
  arch::end_acquire();
  return result;
}

// Waits for variable `i` alone, and returns the value that met the condition.
template <class Group, class Reader>
SUNDOG_INLINE std::uint64_t wait_for_one(const Group& group, Reader read,
                                         const Condition& condition, std::size_t i) {
  arch::Awaited awaited = condition.awaited(i, 1);
  arch::wait(group, awaited, [&] {
    awaited.seen = read(condition.variable(i), condition.width);
    return condition.is_met_by(i, awaited.seen);
  });
  arch::end_acquire();
  return awaited.seen;
}

// As test(), but waits for a success. For kAll it returns the last value that it saw.
template <class Group, class Reader>
SUNDOG_INLINE std::uint64_t wait(const Group& group, Reader read, const Condition& condition,
                                 Quorum quorum, std::size_t* indices) {
  std::uint64_t result = nothing(quorum);
  if (quorum == Quorum::kAll) {
    for (std::size_t i = 0; i < condition.count; i++) {
      if (condition.includes(i)) result = wait_for_one(group, read, condition, i);
    }
  } else if (!condition.is_empty()) {
    arch::Awaited awaited = condition.awaited(0, condition.count);
    arch::wait(group, awaited, [&] {
      if (condition.count == 1) awaited.seen = read(condition.variables, condition.width);
      result = poll(group, read, condition, quorum, indices);
      return result != nothing(quorum);
    });
    arch::end_acquire();
  }
  return result;
}

}  // namespace sundog::rma
