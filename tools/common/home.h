#pragma once

#include <filesystem>

namespace sundog::tools {

std::filesystem::path this_executable();

// The folder with Sundog's include/, lib/ and bin/. It is found from this executable, so the tree
// can be moved. Throws if it is missing, or if search paths cannot name it.
std::filesystem::path find_home();

}  // namespace sundog::tools
