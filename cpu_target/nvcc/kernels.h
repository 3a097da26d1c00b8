// Rewrites kernels and their launches. sundog/cpu_cuda/launch.h shows the result.
#pragma once

#include "cpu_target/nvcc/pass.h"
#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

// `specifier` is the kernel's __global__, and `scope` its namespace, as in "::solver::".
void rewrite_kernel(Source& source, Index specifier, Index body, std::string_view scope, Pass pass);

bool starts_launch(const Source& source, Index at);
void rewrite_launch(Source& source, Index chevrons, bool is_in_device_code);

}  // namespace sundog::nvcc
