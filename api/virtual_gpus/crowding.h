// A grid that waits for other devices' grids must leave them room on the GPU, or they never start.
// It crowds them out if they would not all fit. Each then has to run on multiprocessors of its own.
// Blocks start in the order of their numbers, and so those that wait for each other come to run
// together.
#pragma once

#include <optional>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

// The current device, if the kernel could keep its peers out. Nothing after an error, so that the
// launch gives the driver's own.
std::optional<int> crowding_device(Kernel kernel, const LaunchConfig& config, void** arguments);

// Whether the kernel would do in a green context what it does in the current one.
bool can_run_in_green_context(int ordinal, Kernel kernel);

// For such a grid that stays on the whole GPU. No stall report sees its waits, so the cause is
// named in advance.
void warn_of_hang(int ordinal, const LaunchConfig& config);

}  // namespace sundog::virtual_gpus
