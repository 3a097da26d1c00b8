#pragma once

#include <set>
#include <string>

#include "cpu_target/nvcc/pass.h"
#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

// The text of each __device__ function's body in the device pass. It is kept only for a file that
// uses Thrust, whose CPU back end calls them on the host.
using DeviceBodies = std::set<std::string>;

// Edits preprocessed CUDA into C++ that runs on sundog/cpu_cuda/thread.h. What it cannot read
// becomes a complaint. The device pass comes first, and fills `bodies` for the host's.
void translate(Source& source, Pass pass, DeviceBodies& bodies);

}  // namespace sundog::nvcc
