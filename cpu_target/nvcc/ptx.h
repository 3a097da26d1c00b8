#pragma once

#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

// Turns the inline PTX whose keyword is at `at` into calls of sundog/cpu_cuda/ptx.h, or refuses it.
void rewrite_ptx(Source& source, Index at);

}  // namespace sundog::nvcc
