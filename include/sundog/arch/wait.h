#pragma once

#include "sundog/arch/fault.h"

namespace sundog::arch {

enum : int { kAnyPe = -1 };  // a kernel could not bind a reference to a constant

// Every wait in Sundog goes through here, so none outlives a failed job. `pe` is the one that can
// make `ready` true, if that is known; `ready` may change it.
template <class Group, class Ready>
SUNDOG_INLINE void wait(const Group& group, const int& pe, Ready ready) {
  typename Group::Backoff patience;
  while (!ready()) patience.pause(group, pe);
}

// The same for a variable of the program's, which reports then show. `ready` updates what was seen.
template <class Group, class Ready>
SUNDOG_INLINE void wait(const Group& group, const Awaited& awaited, Ready ready) {
  typename Group::Backoff patience;
  while (!ready()) patience.pause(group, kAnyPe, &awaited);
}

}  // namespace sundog::arch
