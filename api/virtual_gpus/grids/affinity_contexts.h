// Under MPS, a context's execution affinity limits it to a count of multiprocessors, which may be
// any. A device gets such a context beside its own, in which copies of its kernels run. Unlike a
// green context, that can serve every device of a process.
#pragma once

#include "api/virtual_gpus/grids/confined.h"

namespace sundog::virtual_gpus {

Confined in_affinity_context(int ordinal, Kernel kernel);

}  // namespace sundog::virtual_gpus
