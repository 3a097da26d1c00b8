#pragma once

#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

// Edits preprocessed CUDA into C++ that runs on sundog/cpu_cuda/thread.h. What cannot run there
// becomes a complaint.
void translate(Source& source);

// A warning for each of the user's files that tests __CUDA_ARCH__. Host and device code are
// compiled in one pass, without it, and such a test may well leave a kernel empty.
std::vector<std::string> find_architecture_tests(const Source& source);

}  // namespace sundog::nvcc
