#pragma once

#include <string>

namespace sundog::tools {

// `sundog env`: lines for a POSIX shell that point existing builds and programs at Sundog.
// Evaluating them twice changes nothing more.
std::string environment_script(bool for_cpu);

}  // namespace sundog::tools
