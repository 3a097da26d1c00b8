// The atomics of C, C++ and CUDA. Each is taken to acquire and release, whatever order it names,
// since a fence nearby may make it do so.
#include "check/accesses.h"
#include "check/opaque_sync.h"
#include "check/words.h"

namespace sundog::check {
namespace {

// None for a load.
using MaybeChange = std::optional<Word::Change>;

// A wait may look at a symmetric variable, and another PE may update it.
template <class Perform>
void on_symmetric(Actor& actor, Location place, const void* variable, unsigned width,
                  MaybeChange change, const void* return_address, Perform perform) {
  Strand& strand = actor.strand;
  const unsigned site = site_for(return_address, "an atomic", {Manner::kAtomic}, actor.runner);
  HeldWord word(place, variable, width);
  if (change != Word::Change::kStore) word.acquire_all(strand);
  strand.release_news();
  const Strand::Delivery delivery{strand.now(), strand.release()};
  const Access access(delivery.event, site,
                      Access::kAtomic | (change ? Access::kWrites : Access::kReads));
  record(actor, variable, width, access);
  warn_if_unportable(actor, variable, access);
  if (change) release_to_opaque_kernels(delivery.carried);
  perform();
  if (change) word.note(*change, delivery);
}

template <class T, class Perform>
T atomically(const volatile T* pointer, MaybeChange change, const void* return_address,
             Perform perform) {
  const auto* variable = const_cast<const T*>(pointer);
  std::optional<T> result;
  with_actor([&](Actor& actor) {
    if (const std::optional<Location> place = place_of(variable)) {
      on_symmetric(actor, *place, variable, sizeof(T), change, return_address,
                   [&] { result = perform(); });
    } else {
      if (change) clock_of(variable).release(actor.strand.release());
      result = perform();
    }
    // Also for a symmetric one, which may be the guard of a static variable.
    if (change != Word::Change::kStore) clock_of(variable).draw_into(actor.strand);
  });
  return result ? *result : perform();
}

}  // namespace
}  // namespace sundog::check

#define SUNDOG_ATOMICALLY(change, ...)                                     \
  sundog::check::atomically(variable, change, __builtin_return_address(0), \
                            [&] { return __VA_ARGS__; })
#define SUNDOG_CHANGE(kind) sundog::check::Word::Change::kind

#define SUNDOG_FETCH(bits, T, name, builtin, kind)                                             \
  T __tsan_atomic##bits##_##name(volatile T* variable, T value, int /*order*/) {               \
    return SUNDOG_ATOMICALLY(SUNDOG_CHANGE(kind), builtin(variable, value, __ATOMIC_SEQ_CST)); \
  }
#define SUNDOG_EXCHANGE_IF(T, expected)                                             \
  SUNDOG_ATOMICALLY(SUNDOG_CHANGE(kOtherUpdate),                                    \
                    T(__atomic_compare_exchange_n(variable, expected, value, false, \
                                                  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)))
#define SUNDOG_COMPARE(bits, T, strength)                                                       \
  int __tsan_atomic##bits##_compare_exchange_##strength(volatile T* variable, T* expected,      \
                                                        T value, int /*order*/, int /*else*/) { \
    return static_cast<int>(SUNDOG_EXCHANGE_IF(T, expected));                                   \
  }

#define SUNDOG_ATOMICS(bits, T)                                                           \
  T __tsan_atomic##bits##_load(const volatile T* variable, int /*order*/) {               \
    return SUNDOG_ATOMICALLY(std::nullopt, __atomic_load_n(variable, __ATOMIC_SEQ_CST));  \
  }                                                                                       \
  void __tsan_atomic##bits##_store(volatile T* variable, T value, int /*order*/) {        \
    SUNDOG_ATOMICALLY(SUNDOG_CHANGE(kStore),                                              \
                      __atomic_exchange_n(variable, value, __ATOMIC_SEQ_CST));            \
  }                                                                                       \
  SUNDOG_FETCH(bits, T, exchange, __atomic_exchange_n, kOtherUpdate)                      \
  SUNDOG_FETCH(bits, T, fetch_add, __atomic_fetch_add, kAdd)                              \
  SUNDOG_FETCH(bits, T, fetch_sub, __atomic_fetch_sub, kOtherUpdate)                      \
  SUNDOG_FETCH(bits, T, fetch_and, __atomic_fetch_and, kOtherUpdate)                      \
  SUNDOG_FETCH(bits, T, fetch_or, __atomic_fetch_or, kOtherUpdate)                        \
  SUNDOG_FETCH(bits, T, fetch_xor, __atomic_fetch_xor, kOtherUpdate)                      \
  SUNDOG_FETCH(bits, T, fetch_nand, __atomic_fetch_nand, kOtherUpdate)                    \
  SUNDOG_COMPARE(bits, T, strong)                                                         \
  SUNDOG_COMPARE(bits, T, weak)                                                           \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* variable, T expected, T value, \
                                               int /*order*/, int /*else*/) {             \
    SUNDOG_EXCHANGE_IF(T, &expected);                                                     \
    return expected;                                                                      \
  }

extern "C" {

SUNDOG_ATOMICS(8, std::uint8_t)
SUNDOG_ATOMICS(16, std::uint16_t)
SUNDOG_ATOMICS(32, std::uint32_t)
SUNDOG_ATOMICS(64, std::uint64_t)

void __tsan_atomic_thread_fence(int /*order*/) {
  sundog::arch::fence_full(sundog::arch::Cpu::scope);
}
void __tsan_atomic_signal_fence(int /*order*/) {}
}
