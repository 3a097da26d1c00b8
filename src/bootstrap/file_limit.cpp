#include "bootstrap/file_limit.h"

#include <sys/resource.h>

#include <algorithm>
#include <mutex>

#include "base/per_process.h"

namespace sundog::bootstrap {
namespace {

// Numbers kept free below a limit. A descriptor that arrives to find no free number is lost.
constexpr rlim_t kSpareFiles = 64;

rlimit file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

bool is_near(const Descriptor& file, rlim_t limit) { return file.get() + kSpareFiles > limit; }

struct Raises {
  // Doubles the limit instead of lifting it, which would slow programs that close every number.
  bool raise() {
    rlimit limit = file_limit();
    if (limit.rlim_cur >= limit.rlim_max) return false;
    programs_limit = std::min(programs_limit, limit.rlim_cur);
    limit.rlim_cur = std::min(2 * limit.rlim_cur + kSpareFiles, limit.rlim_max);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
  }

  void raise_if_near(const Descriptor& file) {
    if (is_near(file, file_limit().rlim_cur)) raise();
  }

  std::mutex mutex;  // or a slow thread could set a limit that another has raised further
  rlim_t programs_limit = RLIM_INFINITY;  // the limit before any raise, once there has been one
};

}  // namespace

bool raise_file_limit() {
  auto& raises = per_process<Raises>();
  const std::lock_guard lock(raises.mutex);
  return raises.raise();
}

Descriptor leave_spare_numbers(Descriptor file) {
  if (!file) return file;
  auto& raises = per_process<Raises>();
  const std::lock_guard lock(raises.mutex);
  raises.raise_if_near(file);
  if (!is_near(file, raises.programs_limit)) return file;

  Descriptor moved(fcntl(file.get(), F_DUPFD_CLOEXEC, static_cast<int>(raises.programs_limit)));
  if (!moved) return file;  // all numbers from there to the hard limit are taken
  raises.raise_if_near(moved);
  return moved;
}

}  // namespace sundog::bootstrap
