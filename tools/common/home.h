#pragma once

#include <filesystem>
#include <string_view>

#include "base/descriptor.h"

namespace sundog::tools {

std::filesystem::path this_executable();

// The folder with Sundog's include/, lib/ and bin/. It is found from this executable, so the tree
// can be moved. Throws if it is missing, or if search paths cannot name it.
std::filesystem::path find_home();

// Throws if it is missing.
std::filesystem::path library_in_home(std::string_view name);

// Puts a library first in LD_PRELOAD. The result must stay open while programs start with that.
Descriptor preload(std::filesystem::path library);

}  // namespace sundog::tools
