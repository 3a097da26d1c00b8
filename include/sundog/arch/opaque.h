// A way to keep the GPU's compiler from spending registers.
#pragma once

#include "sundog/arch/compiler.h"

namespace sundog::arch {

// The same value, but the GPU's compiler no longer knows how it was made. It would otherwise work
// out many of its uses early, and keep those in registers.
SUNDOG_INLINE unsigned opaque(unsigned value) {
#ifdef SUNDOG_GPU_ARCH
  asm volatile("" : "+r"(value));
#endif
  return value;
}

}  // namespace sundog::arch
