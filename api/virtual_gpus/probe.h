// Devices have peer access because a kernel can read what another context of its process has
// allocated on the same GPU. CUDA does not promise that, so it is tried.
#pragma once

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// Whether a kernel of the current context can. If not, that context may have failed for good.
bool reaches_memory_of(Context other);

}  // namespace sundog::virtual_gpus
