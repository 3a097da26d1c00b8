#pragma once

#include <string_view>

#include "common/shell.h"

namespace sundog::tools {

// `oshrun` and `nvshmrun`: `sundog run` under the options that scripts give to Open MPI's and
// Hydra's launchers. `name` is the one that the user typed.
int run_as_alias(std::string_view name, const Words& arguments);

}  // namespace sundog::tools
