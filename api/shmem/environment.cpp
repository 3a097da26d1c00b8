#include "api/shmem/environment.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/log.h"
#include "sundog/openshmem/types.h"

namespace sundog::openshmem {
namespace {

struct Variable {
  const char* name;
  const char* old_name;
  const char* forms;
  const char* meaning;

  // The name under which it is set, or null.
  const char* given() const {
    return environment(name) ? name : environment(old_name) ? old_name : nullptr;
  }
};

// The standard turns a switch on by any value at all.
constexpr Variable kSize{"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "SIZE",
                         "The most that a PE's heap may grow to, unless SUNDOG_HEAP_SIZE is set."};
constexpr Variable kVersion{"SHMEM_VERSION", "SMA_VERSION", "ANY", "Print the version."};
constexpr Variable kInfo{"SHMEM_INFO", "SMA_INFO", "ANY", "Print this list."};
constexpr Variable kDebug{"SHMEM_DEBUG", "SMA_DEBUG", "ANY", "As SUNDOG_VERBOSE=on."};

}  // namespace

Environment::Environment()
    : settings(Settings::from_environment()),
      prints_version(kVersion.given() != nullptr),
      prints_settings(kInfo.given() != nullptr) {
  settings.verbose |= kDebug.given() != nullptr;
  if (const char* name = kSize.given()) {
    const std::size_t bytes = parse_symmetric_size(name, environment(name).value_or(""));
    heap_limit = {std::max<std::size_t>(bytes, 1), name};  // to the heap, a limit of 0 is none
  }
}

void Environment::announce() const {
  if (prints_version) {
    narrate(fmt::format("{}, with the API of OpenSHMEM {}.{}", SHMEM_VENDOR_STRING,
                        SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION));
  }
  if (!prints_settings) return;
  std::string text = "settings:\n";
  for (const Variable& variable : std::array{kSize, kVersion, kInfo, kDebug}) {
    text += fmt::format("  {}={} (or {})\n      {}\n", variable.name, variable.forms,
                        variable.old_name, variable.meaning);
  }
  narrate(text + Settings::help());
}

}  // namespace sundog::openshmem
