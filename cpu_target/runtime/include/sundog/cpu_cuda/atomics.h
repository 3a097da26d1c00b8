// Atomics, fences and cache hints. Blocks are OS threads and PEs are processes, so every scope is
// the system's. These are templates so that they yield to a program's own overloads, which it often
// has for __CUDA_ARCH__ < 600.
#pragma once
#pragma GCC system_header

#include <type_traits>

#include "../../vector_types.h"

// The race checker names the line that these were inlined into.
#ifdef SUNDOG_CHECK
#define SUNDOG_IN_LINE [[gnu::always_inline]] inline
#else
#define SUNDOG_IN_LINE
#endif

namespace sundog {
namespace cpu_cuda {

// A parameter that takes its type from another.
template <class T>
using Like = typename std::common_type<T>::type;

// Where SUNDOG_CPU_LINKS denies native atomics, one on another device's memory ends the kernel. A
// GPU would lose updates there.
extern bool lacks_native_atomics;
void check_atomic(const volatile void* word);

template <class T, class Change>
SUNDOG_IN_LINE T change_atomically(T* word, Change change) {
  static_assert(sizeof(T) <= 8, "Sundog's CPU target cannot run atomics of 16 bytes");
  T old;
  __atomic_load(word, &old, __ATOMIC_RELAXED);
  for (;;) {
    T next = change(old);
    if (__atomic_compare_exchange(word, &old, &next, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
      return old;
    }
  }
}

template <class T>
SUNDOG_IN_LINE T add_atomically(T* word, T value, std::true_type /*is_integer*/) {
  return __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
}

template <class T>
SUNDOG_IN_LINE T add_atomically(T* word, T value, std::false_type /*is_integer*/) {
  return change_atomically(word, [=](T old) { return old + value; });
}

}  // namespace cpu_cuda
}  // namespace sundog

#define SUNDOG_CHECK_LINK()                                        \
  if (__builtin_expect(sundog::cpu_cuda::lacks_native_atomics, 0)) \
  sundog::cpu_cuda::check_atomic(word)
#define SUNDOG_ATOMIC(name, ...)                                    \
  template <class T>                                                \
  SUNDOG_IN_LINE T name(T* word, sundog::cpu_cuda::Like<T> value) { \
    SUNDOG_CHECK_LINK();                                            \
    return __VA_ARGS__;                                             \
  }
#define SUNDOG_CHANGE(...) \
  sundog::cpu_cuda::change_atomically(word, [=](T old) { return __VA_ARGS__; })

#define SUNDOG_ATOMICS(scope)                                                                 \
  SUNDOG_ATOMIC(atomicAdd##scope,                                                             \
                sundog::cpu_cuda::add_atomically(word, value, std::is_integral<T>()))         \
  SUNDOG_ATOMIC(atomicSub##scope, __atomic_fetch_sub(word, value, __ATOMIC_ACQ_REL))          \
  SUNDOG_ATOMIC(atomicAnd##scope, __atomic_fetch_and(word, value, __ATOMIC_ACQ_REL))          \
  SUNDOG_ATOMIC(atomicOr##scope, __atomic_fetch_or(word, value, __ATOMIC_ACQ_REL))            \
  SUNDOG_ATOMIC(atomicXor##scope, __atomic_fetch_xor(word, value, __ATOMIC_ACQ_REL))          \
  SUNDOG_ATOMIC(atomicExch##scope, SUNDOG_CHANGE(value))                                      \
  SUNDOG_ATOMIC(atomicMin##scope, SUNDOG_CHANGE(value < old ? value : old))                   \
  SUNDOG_ATOMIC(atomicMax##scope, SUNDOG_CHANGE(old < value ? value : old))                   \
  SUNDOG_ATOMIC(atomicInc##scope, SUNDOG_CHANGE(old >= value ? 0 : old + 1))                  \
  SUNDOG_ATOMIC(atomicDec##scope, SUNDOG_CHANGE(old == 0 || old > value ? value : old - 1))   \
  template <class T>                                                                          \
  SUNDOG_IN_LINE T atomicCAS##scope(T* word, sundog::cpu_cuda::Like<T> old,                   \
                                    sundog::cpu_cuda::Like<T> value) {                        \
    static_assert(sizeof(T) <= 8, "Sundog's CPU target cannot run atomics of 16 bytes");      \
    SUNDOG_CHECK_LINK();                                                                      \
    __atomic_compare_exchange(word, &old, &value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE); \
    return old;                                                                               \
  }                                                                                           \
  /* Each element is atomic by itself. */                                                     \
  inline float2 atomicAdd##scope(float2* to, float2 values) {                                 \
    return {atomicAdd##scope(&to->x, values.x), atomicAdd##scope(&to->y, values.y)};          \
  }                                                                                           \
  inline float4 atomicAdd##scope(float4* to, float4 values) {                                 \
    return {atomicAdd##scope(&to->x, values.x), atomicAdd##scope(&to->y, values.y),           \
            atomicAdd##scope(&to->z, values.z), atomicAdd##scope(&to->w, values.w)};          \
  }

SUNDOG_ATOMICS()
SUNDOG_ATOMICS(_block)
SUNDOG_ATOMICS(_system)
#undef SUNDOG_ATOMICS
#undef SUNDOG_CHANGE
#undef SUNDOG_ATOMIC
#undef SUNDOG_CHECK_LINK

// A block is one OS thread, so only the compiler could reorder what it sees.
inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }

#define SUNDOG_HINTED_LOAD(name)         \
  template <class T>                     \
  SUNDOG_IN_LINE T name(const T* from) { \
    return *from;                        \
  }
#define SUNDOG_HINTED_STORE(name)                                    \
  template <class T>                                                 \
  SUNDOG_IN_LINE void name(T* to, sundog::cpu_cuda::Like<T> value) { \
    *to = value;                                                     \
  }
SUNDOG_HINTED_LOAD(__ldg)
SUNDOG_HINTED_LOAD(__ldca)
SUNDOG_HINTED_LOAD(__ldcg)
SUNDOG_HINTED_LOAD(__ldcs)
SUNDOG_HINTED_LOAD(__ldcv)
SUNDOG_HINTED_LOAD(__ldlu)
SUNDOG_HINTED_STORE(__stcg)
SUNDOG_HINTED_STORE(__stcs)
SUNDOG_HINTED_STORE(__stwb)
SUNDOG_HINTED_STORE(__stwt)
#undef SUNDOG_HINTED_LOAD
#undef SUNDOG_HINTED_STORE
#undef SUNDOG_IN_LINE
