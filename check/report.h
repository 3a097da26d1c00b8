#pragma once

#include <variant>

#include "check/model/strand.h"
#include "check/regions.h"

namespace sundog::check {

// A byte in the private buffer of a non-blocking call.
struct LentBytes {
  std::size_t offset;
  std::size_t bytes;
};

// Why an access cannot be taken to precede another.
enum class Flaw {
  kUnordered,
  kInFlight,     // it began before the other, but nothing has completed it
  kOvertakable,  // a counter was to show it complete, but other updates add to that too
};

inline Flaw recheck_of(Access earlier, const Strand& later) {
  return later.knows_start_of(earlier.event()) ? Flaw::kInFlight : Flaw::kUnordered;
}

struct Race {
  std::variant<Location, LentBytes> where;
  Access earlier;
  Access later;  // this PE's
  Flaw flaw;
};

// Whether two accesses that conflict may still happen at once.
bool are_compatible(Access a, Access b);

// Says so, unless any PE has done that for the same two lines.
void report(const Race& race);

// Once in a job, for host code that touches a heap which NVSHMEM would keep on the GPU.
void warn_of_host_access(Location place, Access access);

// Once in a job, in a barrier that finds operations in flight on a context other than the default.
void warn_of_open_context();

}  // namespace sundog::check
