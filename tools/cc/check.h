#pragma once

#include <filesystem>

#include "cc/arguments.h"

namespace sundog::tools {

// What --check puts before the user's arguments, for `compiler` or for the nvcc that runs it.
// Throws if those arguments rule it out.
Words check_flags(const std::filesystem::path& home, const std::string& compiler,
                  const Words& arguments, const Request& request);

}  // namespace sundog::tools
