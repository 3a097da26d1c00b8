#include "common/real_toolkits.h"

#include <filesystem>

namespace sundog::tools {

// A compiler ignores an -I for a folder that it also has as a system's.
Words hide_real_toolkits(const Words& options) {
  namespace fs = std::filesystem;
  Words further;
  for (std::size_t i = 0; i < options.size(); i++) {
    if (!options[i].starts_with("-I")) continue;
    const fs::path folder =
        options[i] == "-I" && i + 1 < options.size() ? options[i + 1] : options[i].substr(2);
    std::error_code unreadable;
    if (fs::exists(folder / "crt/host_defines.h", unreadable) ||
        fs::exists(folder / "../cccl/../crt/host_defines.h", unreadable)) {
      append(further, {"-idirafter", folder});
    }
  }
  return further;
}

}  // namespace sundog::tools
