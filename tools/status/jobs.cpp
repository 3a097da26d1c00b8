// Each PE keeps its world's statuses open in a memory file, which /proc shows to the process's
// owner. So a job needs neither a name nor a server, and can be read while its PEs are stopped.
#include "status/jobs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/descriptor.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;

// A process may end at any moment, and then has no entries.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(*entry);
  }
  return entries;
}

std::vector<PeStatus> read_boards(const Descriptor& file, std::size_t bytes) {
  void* const boards = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.get(), 0);
  if (boards == MAP_FAILED) return {};
  std::vector<PeStatus> statuses;
  for (std::size_t at = 0; at + StatusSlot::kStride <= bytes; at += StatusSlot::kStride) {
    statuses.push_back(reinterpret_cast<StatusSlot*>(static_cast<char*>(boards) + at)->read());
  }
  munmap(boards, bytes);
  return statuses;
}

std::vector<std::vector<PeStatus>> read_worlds(const std::vector<pid_t>& processes) {
  const std::string wanted = fmt::format("/memfd:{} (deleted)", StatusSlot::kFileName);
  std::set<ino_t> seen;
  std::vector<std::vector<PeStatus>> worlds;
  for (const pid_t process : processes) {
    for (const fs::path& link : entries_of(fmt::format("/proc/{}/fd", process))) {
      std::error_code error;
      if (fs::read_symlink(link, error) != wanted) continue;
      const Descriptor file(open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
      struct stat status {};
      // The kernel would let root in.
      if (!file || fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) continue;
      if (seen.insert(status.st_ino).second) worlds.push_back(read_boards(file, status.st_size));
    }
  }
  return worlds;
}

std::set<std::uint64_t> processes_of(const std::vector<PeStatus>& world) {
  std::set<std::uint64_t> processes;
  for (const PeStatus& status : world) processes.insert(status.process);
  processes.erase(0);  // those of other nodes, where this is not the first
  return processes;
}

}  // namespace

std::vector<StallReport> find_jobs(const std::vector<pid_t>& processes) {
  std::vector<std::vector<PeStatus>> worlds = read_worlds(processes);
  std::erase_if(worlds, [](const std::vector<PeStatus>& world) {
    return std::ranges::count(world, Presence::kPresent, &PeStatus::presence) == 0;
  });
  std::ranges::stable_sort(worlds, std::greater(), [](const std::vector<PeStatus>& world) {
    return std::tuple(processes_of(world).size(), std::ranges::none_of(world, &PeStatus::has_left),
                      world[0].noun.view() == "PE");
  });
  std::vector<StallReport> jobs;
  for (std::vector<PeStatus>& world : worlds) {
    const bool is_covered = std::ranges::any_of(jobs, [&](const StallReport& job) {
      return std::ranges::includes(processes_of(job.statuses()), processes_of(world));
    });
    if (!is_covered) jobs.emplace_back(std::move(world));
  }
  return jobs;
}

}  // namespace sundog::tools
