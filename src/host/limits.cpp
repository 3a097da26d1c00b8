#include "host/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace sundog::host {
namespace {

// A group is bound by its ancestors' limits too. A container may have its own group mounted as the
// root, and then the files of the longer paths are absent.
std::size_t least_limit_above(std::filesystem::path group, const std::filesystem::path& mount,
                              const char* file) {
  std::size_t least = SIZE_MAX;
  for (;; group = group.parent_path()) {
    std::size_t bytes = 0;
    if (std::ifstream(mount / group / file) >> bytes) least = std::min(least, bytes);
    if (group.empty()) return least;
  }
}

}  // namespace

std::size_t memory_limit() {
  auto least = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // Each line is "NUMBER:CONTROLLERS:PATH". That of version 2 lists no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (getline(groups, number, ':') && getline(groups, controllers, ':') &&
         getline(groups, path)) {
    const std::filesystem::path group = std::filesystem::path(path).relative_path();
    if (controllers.empty()) {
      least = std::min(least, least_limit_above(group, "/sys/fs/cgroup", "memory.max"));
    } else if (controllers.find("memory") != std::string::npos) {
      least = std::min(least,
                       least_limit_above(group, "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    }
  }
  return least;
}

std::size_t file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace sundog::host
