// For the functions of other libraries that the checker stands in for.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

namespace sundog::check {

// Ends the process if no library has the name.
void* find_next(const char* name);

// The function that the program would have called. A guarded static would call one of these.
template <auto kOurs>
auto next(const char* name) {
  static constinit std::atomic<void*> found;
  if (found.load(std::memory_order_relaxed) == nullptr) found = find_next(name);
  return reinterpret_cast<decltype(kOurs)>(found.load(std::memory_order_relaxed));
}

}  // namespace sundog::check

#define SUNDOG_NEXT(name) sundog::check::next<&name>(#name)

// Defines a function that does `before`, calls the real one, and does `after`, with no need of its
// header. All its arguments must be integers or pointers, which each of our targets passes alike.
// The first is `a`, which `before` may change.
#define SUNDOG_SURROUND(name, before, after)                                                    \
  extern "C" std::uintptr_t name(void* a, void* b, void* c, void* d, void* e, void* f, void* g, \
                                 void* h, void* i, void* j, void* k, void* l) {                 \
    before;                                                                                     \
    const std::uintptr_t result = SUNDOG_NEXT(name)(a, b, c, d, e, f, g, h, i, j, k, l);        \
    after;                                                                                      \
    return result;                                                                              \
  }
