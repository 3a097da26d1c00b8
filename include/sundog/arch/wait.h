#pragma once

#include "sundog/arch/compiler.h"

namespace sundog::arch {

enum : int { kAnyPe = -1 };  // a kernel could not bind a reference to a constant

// Every wait in Sundog goes through here, so none outlives a failed job. `pe` is the one that can
// make `ready` true, if that is known; `ready` may change it.
template <class Group, class Ready>
SUNDOG_INLINE void wait(const Group& group, const int& pe, Ready ready) {
  typename Group::Backoff patience;
  while (!ready()) patience.pause(group, pe);
}

}  // namespace sundog::arch
