#include "common/home.h"

#include "base/error.h"
#include "common/shell.h"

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

// The loader would shrug, and the job would run without it.
fs::path library_in_home(std::string_view name) {
  fs::path library = find_home() / "lib" / name;
  if (!exists(library)) fail(Cause::kUsage, "{} is missing; build Sundog again", library.string());
  return library;
}

// LD_PRELOAD splits at spaces and knows no quotes, and a bare name there would follow that RPATH
// too. So a folder with a space goes by a descriptor, which must stay open while the command runs.
Descriptor preload(fs::path library) {
  Descriptor folder;
  if (library.native().find(' ') != std::string::npos) {
    folder = Descriptor(check_errno(open(library.parent_path().c_str(), O_PATH | O_CLOEXEC),
                                    "open Sundog's library folder"));
    library = fmt::format("/proc/{}/fd/{}", getpid(), folder.get()) / library.filename();
  }
  setenv("LD_PRELOAD", with_first("LD_PRELOAD", library).c_str(), 1);
  // A program built with ASan would refuse to start, for fear that the library replaces malloc.
  setenv("ASAN_OPTIONS", with_first("ASAN_OPTIONS", "verify_asan_link_order=0").c_str(), 1);
  return folder;
}

}  // namespace sundog::tools
