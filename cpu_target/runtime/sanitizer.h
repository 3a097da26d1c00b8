// AddressSanitizer's hooks. They are weak, and null without it, since a program may be sanitized
// whether or not this library is.
#pragma once

#include <cstddef>

extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom,
                                                  std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_bottom,
                                                   std::size_t* old_bytes);
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
[[gnu::weak]] void __asan_handle_no_return();
}

namespace sundog::cpu_cuda {

inline bool is_sanitized() { return __sanitizer_start_switch_fiber != nullptr; }

}  // namespace sundog::cpu_cuda
