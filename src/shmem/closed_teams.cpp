#include "shmem/closed_teams.h"

#include <chrono>

#include "base/bytes.h"

namespace sundog::shmem {
namespace {

// Even an idle GPU takes microseconds to say so.
constexpr std::chrono::milliseconds kTimeToSeeAnIdleGpu(1);

// Their scratch is then worth a wait for the GPU, which NVSHMEM has at every destruction.
constexpr std::size_t kMostClosedTeams = 256;
// A vote for that wait. It is the id of the world team, which is never destroyed.
constexpr std::uint64_t kAsksForDrain = 0;

}  // namespace

void ClosedTeams::add(int handle, const Team& team, Gpu& gpu) {
  const std::function<bool()> is_unused = gpu.track_queued_work();
  const auto deadline = std::chrono::steady_clock::now() + kTimeToSeeAnIdleGpu;
  while (!is_unused() && std::chrono::steady_clock::now() < deadline) {
  }
  const std::lock_guard lock(mutex_);
  teams_.emplace(team.id(), Closed{handle, team.size(), is_unused});
}

std::vector<std::uint64_t> ClosedTeams::unused_here(const Team& among) {
  const std::lock_guard lock(mutex_);
  std::vector<std::uint64_t> ids;
  for (const auto& [id, team] : teams_) {
    if ((!team.is_voting || id == among.id()) && team.is_unused()) ids.push_back(id);
  }
  if (teams_.size() > kMostClosedTeams) ids.push_back(kAsksForDrain);
  return ids;
}

std::vector<int> ClosedTeams::take_unused(const Team& among, Gpu& gpu) {
  const std::vector<std::uint64_t> own = unused_here(among);
  std::map<std::uint64_t, int> votes;
  for (std::string_view list : among.allgather_text(
           {reinterpret_cast<const char*>(own.data()), std::span(own).size_bytes()})) {
    while (const auto id = take<std::uint64_t>(list)) votes[*id]++;
  }
  const std::lock_guard lock(mutex_);
  if (votes.contains(kAsksForDrain)) {  // for the next vote
    gpu.drain();
    for (auto& [id, team] : teams_) team.is_unused = [] { return true; };
  }
  if (const auto voter = teams_.find(among.id()); voter != teams_.end())
    voter->second.is_voting = false;
  std::vector<int> handles;
  for (const std::uint64_t id : own) {
    const auto found = teams_.find(id);
    if (found == teams_.end() || votes[id] != found->second.size) continue;
    handles.push_back(found->second.handle);
    teams_.erase(found);
  }
  return handles;
}

}  // namespace sundog::shmem
