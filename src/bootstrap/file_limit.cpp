#include "bootstrap/file_limit.h"

#include <sys/resource.h>

#include <algorithm>
#include <mutex>

#include "base/per_process.h"

namespace sundog::bootstrap {
namespace {

// Descriptors kept free below a limit. One that a peer sends is lost if none is free for it.
constexpr rlim_t kSpareFiles = 64;

rlimit file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

bool is_near(const Descriptor& file, rlim_t limit) { return file.get() + kSpareFiles > limit; }

struct SoftLimit {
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

  std::mutex mutex;  // without it, a slow thread could lower what another has just raised
  rlim_t programs_limit = RLIM_INFINITY;  // the limit before any raise, once there has been one
};

}  // namespace

bool raise_file_limit() {
  auto& soft_limit = per_process<SoftLimit>();
  const std::lock_guard lock(soft_limit.mutex);
  return soft_limit.raise();
}

Descriptor leave_spare_numbers(Descriptor file) {
  if (!file) return file;
  auto& soft_limit = per_process<SoftLimit>();
  const std::lock_guard lock(soft_limit.mutex);
  soft_limit.raise_if_near(file);
  if (!is_near(file, soft_limit.programs_limit)) return file;

  Descriptor moved(fcntl(file.get(), F_DUPFD_CLOEXEC, static_cast<int>(soft_limit.programs_limit)));
  if (!moved) return file;  // all numbers from there to the hard limit are taken
  soft_limit.raise_if_near(moved);
  return moved;
}

}  // namespace sundog::bootstrap
