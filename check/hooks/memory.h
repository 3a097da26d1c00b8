// What the hooks that are linked into a program ask of the library.
#pragma once

#include "check/in_flight_buffers.h"
#include "check/regions.h"

namespace sundog::check {

[[gnu::always_inline]] inline bool is_private(const void* start, std::size_t bytes) {
  const std::uintptr_t address = arch::address_of(start);
  return window_on(address) == nullptr && !may_be_in_flight(address, bytes);
}

// Leaves the fast-path cache open on the access's window, if it can.
void access_slowly(const void* start, std::size_t bytes, bool writes, const void* return_address,
                   const char* call = nullptr);

// Not for host code, whose first access may deserve a warning.
bool open_kernels_lens(const void* start);

}  // namespace sundog::check

// Ends the process unless hooks of this ABI fit the library. It has a C name, which no ABI changes.
extern "C" void sundog_check_require_abi(int abi, const char* version);
