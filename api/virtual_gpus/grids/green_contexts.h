// A green context is a fixed set of multiprocessors. Every process divides a GPU in the same way,
// into as many sets as it has devices, and takes one. A green context runs the primary context's
// code, with its variables.
#pragma once

#include "api/virtual_gpus/grids/confined.h"

namespace sundog::virtual_gpus {

bool can_run_in_green_context(int ordinal, Kernel kernel);
Confined in_green_context(int ordinal, Kernel kernel);
// The driver resets no primary context that has a green one.
void destroy_green_context(int real_ordinal);

}  // namespace sundog::virtual_gpus
