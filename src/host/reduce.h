#pragma once

#include "base/settings.h"
#include "sundog/arch/cpu.h"

namespace sundog::host {

// The fastest reduce loop that this CPU and the setting allow.
arch::ReduceLoop reduce_loop(Simd widest);

}  // namespace sundog::host
