// Every ordered access in Sundog. Data is published by a release and taken by an acquire; volatile
// accesses with fences would pass on x86 and on one GPU, and fail elsewhere.
#pragma once

#include "sundog/arch/compiler.h"
#include "sundog/arch/narrow_float.h"

namespace sundog::arch {

// Who must observe an ordering. kGpu is cheaper, and enough only if every PE is on this GPU.
enum class Scope : std::uint8_t { kGpu, kSystem };

// Two words moved by one instruction on a GPU. Each is atomic; the two together are not.
struct alignas(16) WordPair {
  std::uint64_t first;
  std::uint64_t second;
};

// kAddFloat is for a half, a float or a double, as the word is wide. The others need 4 or 8 bytes.
enum class Update : std::uint8_t { kSwap, kCompareSwap, kAdd, kAnd, kOr, kXor, kAddFloat };

#ifdef SUNDOG_GPU_ARCH

#define SUNDOG_PTX(operation, rest, ...)                        \
  if (scope == Scope::kGpu) {                                   \
    asm volatile(operation ".gpu" rest __VA_ARGS__ : "memory"); \
  } else {                                                      \
    asm volatile(operation ".sys" rest __VA_ARGS__ : "memory"); \
  }

// Loads and stores always have the wider scope, which costs them nothing. To choose would make two
// instructions of each, and the assembler lets the second wait for the first.
#define SUNDOG_DEFINE_LOAD(name, operation)                                             \
  template <class Word>                                                                 \
  SUNDOG_INLINE Word name(const Word* from, Scope /*scope*/) {                          \
    if constexpr (sizeof(Word) == 16) {                                                 \
      Word pair;                                                                        \
      asm volatile(operation ".sys.v2.u64 {%0, %1}, [%2];"                              \
                   : "=l"(pair.first), "=l"(pair.second)                                \
                   : "l"(from)                                                          \
                   : "memory");                                                         \
      return pair;                                                                      \
    } else if constexpr (sizeof(Word) == 8) {                                           \
      Word word;                                                                        \
      asm volatile(operation ".sys.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory"); \
      return word;                                                                      \
    } else {                                                                            \
      std::uint32_t word;                                                               \
      asm volatile(operation ".sys.u%2 %0, [%1];"                                       \
                   : "=r"(word)                                                         \
                   : "l"(from), "n"(8 * int{sizeof(Word)})                              \
                   : "memory");                                                         \
      return static_cast<Word>(word);                                                   \
    }                                                                                   \
  }

SUNDOG_DEFINE_LOAD(load_relaxed, "ld.relaxed")
SUNDOG_DEFINE_LOAD(load_acquire, "ld.acquire")

// An acquire in two halves, for a loop that polls. An acquire empties the L1 cache, which slows the
// next poll and every neighbouring block. A relaxed load and then an acquiring fence make an
// acquire too; but before sm_90 and CUDA 12.8 every fence also releases, at the cost of a round
// trip.
#if SUNDOG_GPU_ARCH >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
SUNDOG_DEFINE_LOAD(begin_acquire, "ld.relaxed")
SUNDOG_INLINE void end_acquire() { asm volatile("fence.acquire.sys;" ::: "memory"); }
// Makes an acquire of the fetch_update() before it.
SUNDOG_INLINE void fence_acquire(Scope /*scope*/) { end_acquire(); }
#else
SUNDOG_DEFINE_LOAD(begin_acquire, "ld.acquire")
SUNDOG_INLINE void end_acquire() {}
SUNDOG_INLINE void fence_acquire(Scope scope) { SUNDOG_PTX("fence.acq_rel", ";", : :); }
#endif

// A plain load for which nothing waits until its result is used. If the assembler saw that a whole
// warp has one address, it would move the result to a register of the warp at once, and stall
// there.
SUNDOG_INLINE std::uint64_t load_ahead(const std::uint64_t* from) {
  unsigned own_bit;
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(own_bit));
  return from[own_bit == 0];
}

template <class Word>
SUNDOG_INLINE void store_relaxed(Word* to, Word word, Scope /*scope*/) {
  if constexpr (sizeof(Word) == 16) {
    asm volatile("st.relaxed.sys.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(word.first),
                 "l"(word.second)
                 : "memory");
  } else if constexpr (sizeof(Word) == 8) {
    asm volatile("st.relaxed.sys.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
  } else {
    asm volatile("st.relaxed.sys.u%2 [%0], %1;" ::"l"(to), "r"(std::uint32_t{word}),
                 "n"(8 * int{sizeof(Word)})
                 : "memory");
  }
}

SUNDOG_INLINE void fence_release(Scope scope) { SUNDOG_PTX("fence.acq_rel", ";", : :); }

// The same, for the threads of one block.
SUNDOG_INLINE void fence_block() { __threadfence_block(); }

// Also keeps later loads behind earlier stores.
SUNDOG_INLINE void fence_full(Scope scope) { SUNDOG_PTX("fence.sc", ";", : :); }

// A release in two halves, so that its round trip can overlap the loads that say what to store.
SUNDOG_INLINE void begin_release(Scope scope) { fence_release(scope); }

template <class Word>
SUNDOG_INLINE void end_release(Word* to, Word word, Scope scope) {
  store_relaxed(to, word, scope);
}

template <class Word>
SUNDOG_INLINE void store_release(Word* to, Word word, Scope scope) {
  begin_release(scope);
  end_release(to, word, scope);
}

template <class Word>
SUNDOG_INLINE Word fetch_add_float(Word* word, Word value) {
  if constexpr (sizeof(Word) == 2) {
    asm volatile("atom.relaxed.sys.add.noftz.f16 %0, [%1], %0;"
                 : "+h"(value)
                 : "l"(word)
                 : "memory");
    return value;
  } else {
    using Real = std::conditional_t<sizeof(Word) == 8, double, float>;
    return bits_as<Word>(atomicAdd_system(reinterpret_cast<Real*>(word), bits_as<Real>(value)));
  }
}

// Updates a word atomically, ordering nothing, and returns what it held. Like a
// load, it always has the wider scope.
template <class Word>
SUNDOG_INLINE Word fetch_update(Word* word, Update update, Word value, Word expected,
                                Scope /*scope*/) {
  if (sizeof(Word) == 2) return fetch_add_float(word, value);
  using Native = std::conditional_t<sizeof(Word) == 8, unsigned long long, unsigned>;
  auto* native = reinterpret_cast<Native*>(word);
  switch (update) {
    case Update::kSwap:
      return atomicExch_system(native, Native{value});
    case Update::kCompareSwap:
      return atomicCAS_system(native, Native{expected}, Native{value});
    case Update::kAdd:
      return atomicAdd_system(native, Native{value});
    case Update::kAnd:
      return atomicAnd_system(native, Native{value});
    case Update::kOr:
      return atomicOr_system(native, Native{value});
    case Update::kXor:
      return atomicXor_system(native, Native{value});
    case Update::kAddFloat:
      return fetch_add_float(word, value);
  }
  __builtin_unreachable();
}

template <class Word>
SUNDOG_INLINE void add_release(Word* word, Word value, Scope scope) {
  fence_release(scope);
  fetch_update(word, Update::kAdd, value, Word{}, scope);
}

#undef SUNDOG_DEFINE_LOAD
#undef SUNDOG_PTX

#else

template <int Order, class Word>
SUNDOG_INLINE Word load(const Word* from) {
  if constexpr (sizeof(Word) == 16) {
    return {load<Order>(&from->first), load<Order>(&from->second)};
  } else {
    return __atomic_load_n(from, Order);
  }
}

template <int Order, class Word>
SUNDOG_INLINE void store(Word* to, Word word) {
  if constexpr (sizeof(Word) == 16) {
    store<Order>(&to->second, word.second);
    store<Order>(&to->first, word.first);
  } else {
    __atomic_store_n(to, word, Order);
  }
}

template <class Word>
SUNDOG_INLINE Word load_relaxed(const Word* from, Scope /*scope*/) {
  return load<__ATOMIC_RELAXED>(from);
}

template <class Word>
SUNDOG_INLINE Word load_acquire(const Word* from, Scope /*scope*/) {
  return load<__ATOMIC_ACQUIRE>(from);
}

template <class Word>
SUNDOG_INLINE void store_relaxed(Word* to, Word word, Scope /*scope*/) {
  store<__ATOMIC_RELAXED>(to, word);
}

template <class Word>
SUNDOG_INLINE void store_release(Word* to, Word word, Scope /*scope*/) {
  store<__ATOMIC_RELEASE>(to, word);
}

template <class Word>
SUNDOG_INLINE Word begin_acquire(const Word* from, Scope scope) {
  return load_acquire(from, scope);
}

SUNDOG_INLINE void end_acquire() {}

SUNDOG_INLINE void fence_acquire(Scope /*scope*/) {}

SUNDOG_INLINE void fence_block() {}

SUNDOG_INLINE std::uint64_t load_ahead(const std::uint64_t* from) { return *from; }

SUNDOG_INLINE void begin_release(Scope /*scope*/) {}

template <class Word>
SUNDOG_INLINE void end_release(Word* to, Word word, Scope scope) {
  store_release(to, word, scope);
}

SUNDOG_INLINE void fence_release(Scope /*scope*/) { __atomic_thread_fence(__ATOMIC_ACQ_REL); }

SUNDOG_INLINE void fence_full(Scope /*scope*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class Word>
SUNDOG_INLINE Word fetch_add_float(Word* word, Word value) {
  using Wide = std::conditional_t<sizeof(Word) == 8, double, float>;
  using Real = std::conditional_t<sizeof(Word) == 2, Half, Wide>;
  const auto real = [](Word bits) { return static_cast<Wide>(bits_as<Real>(bits)); };
  Word old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old,
                                      bits_as<Word>(static_cast<Real>(real(old) + real(value))),
                                      true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
  }
  return old;
}

// A CPU's atomics cost the same however they are ordered, so these both acquire and release.
template <class Word>
SUNDOG_INLINE Word fetch_update(Word* word, Update update, Word value, Word expected,
                                Scope /*scope*/) {
  switch (update) {
    case Update::kSwap:
      return __atomic_exchange_n(word, value, __ATOMIC_ACQ_REL);
    case Update::kCompareSwap:
      __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE);
      return expected;
    case Update::kAdd:
      return __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
    case Update::kAnd:
      return __atomic_fetch_and(word, value, __ATOMIC_ACQ_REL);
    case Update::kOr:
      return __atomic_fetch_or(word, value, __ATOMIC_ACQ_REL);
    case Update::kXor:
      return __atomic_fetch_xor(word, value, __ATOMIC_ACQ_REL);
    case Update::kAddFloat:
      return fetch_add_float(word, value);
  }
  __builtin_unreachable();
}

template <class Word>
SUNDOG_INLINE void add_release(Word* word, Word value, Scope scope) {
  fetch_update(word, Update::kAdd, value, Word{}, scope);
}

#endif

}  // namespace sundog::arch
