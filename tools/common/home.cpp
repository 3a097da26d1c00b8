#include "common/home.h"

#include "base/error.h"

namespace sundog::tools {

namespace fs = std::filesystem;

fs::path this_executable() { return fs::read_symlink("/proc/self/exe"); }

fs::path find_home() {
  fs::path home = this_executable().parent_path().parent_path() / SUNDOG_HOME_SUFFIX;
  if (!fs::is_directory(home)) {
    fail(Cause::kUsage,
         "Sundog's headers and libraries are not in {}; move bin/ and lib/ together, or link to "
         "the sundog command in place of copying it",
         home.string());
  }
  if (home.string().find(':') != std::string::npos) {
    fail(Cause::kUsage, "a search path cannot hold {}; move Sundog to a path without a colon",
         home.string());
  }
  return home;
}

}  // namespace sundog::tools
