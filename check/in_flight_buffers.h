// The private buffers of non-blocking calls that are not known to be complete.
#pragma once

#include "check/actor.h"

namespace sundog::check {

// All of them lie between these.
extern std::atomic<std::uintptr_t> loans_start;
extern std::atomic<std::uintptr_t> loans_end;

inline bool may_be_in_flight(std::uintptr_t start, std::size_t bytes) {
  return start < loans_end.load(std::memory_order_relaxed) &&
         start + bytes > loans_start.load(std::memory_order_relaxed);
}

// Reports the buffers in flight that an access to private memory races with.
void check_in_flight(const Actor& actor, std::uintptr_t start, std::size_t bytes, Access access);
void add_in_flight(Actor& actor, std::uintptr_t start, std::size_t bytes, Access access);

void end_in_flight_known_to(const Strand& strand);
// For a CUDA thread that has ended, since the next will have the same stack and shared memory.
void end_in_flight_of(Actor& actor);

}  // namespace sundog::check
