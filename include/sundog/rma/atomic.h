// Operations on one word of a mapped peer: scalar puts and gets, atomics and signals.
#pragma once

#include "sundog/arch/groups.h"

namespace sundog::rma {

enum class Access : std::uint8_t { kLoad, kStore, kUpdate };

// Values are held as raw bits in the low `width` bytes.
struct Atomic {
  void* word;
  std::uint8_t width;
  Access access;
  arch::Update update = arch::Update::kSwap;
  std::uint64_t value = 0;
  std::uint64_t expected = 0;
};

// Orders nothing, and returns the old value of anything but a store.
template <class Group>
SUNDOG_INLINE std::uint64_t perform(const Group& group, const Atomic& atomic) {
  return arch::with_word(atomic.width, [&](auto zero) -> std::uint64_t {
    using Word = decltype(zero);
    auto* word = static_cast<Word*>(atomic.word);
    const auto value = static_cast<Word>(atomic.value);
    if (atomic.access == Access::kLoad) return arch::load_relaxed(word, group.scope);
    if constexpr (sizeof(Word) >= 2) {
      if (atomic.access == Access::kUpdate) {
        return arch::fetch_update(word, atomic.update, value, static_cast<Word>(atomic.expected),
                                  group.scope);
      }
    }
    arch::store_relaxed(word, value, group.scope);
    return 0;
  });
}

// The codes of both SHMEM faces.
enum SignalOp : int { kSignalSet = 9, kSignalAdd = 10 };

template <class Group>
SUNDOG_INLINE Atomic signal_of(const Group& group, std::uint64_t* word, std::uint64_t value,
                               int op) {
  if (op != kSignalSet && op != kSignalAdd) {
    group.fail({arch::Problem::kSignalOp, {std::uint64_t(op)}});
  }
  return {word, sizeof value, op == kSignalSet ? Access::kStore : Access::kUpdate,
          arch::Update::kAdd, value};
}

// Performs a signal after this thread's earlier stores, and after those that it has observed.
template <class Group>
SUNDOG_INLINE void release_signal(const Group& group, const Atomic& signal) {
  auto* word = static_cast<std::uint64_t*>(signal.word);
  if (signal.access == Access::kStore) {
    arch::store_release(word, signal.value, group.scope);
  } else {
    arch::add_release(word, signal.value, group.scope);
  }
}

}  // namespace sundog::rma
