#pragma once

#include "base/cuda_observer.h"

namespace sundog::cpu_cuda {

// Null unless the program was built with --check.
inline CudaObserver* observer() {
  return sundog_check_cuda_observer != nullptr ? sundog_check_cuda_observer() : nullptr;
}

}  // namespace sundog::cpu_cuda
