#pragma once

#include "base/cuda_observer.h"

namespace sundog::check {

// For a kernel that the running actor, a stream's, is about to run.
std::unique_ptr<KernelObserver> observe_checked_kernel();
// For one that was built without --check, or that is part of a call already on record.
std::unique_ptr<KernelObserver> observe_opaque_kernel();

}  // namespace sundog::check
