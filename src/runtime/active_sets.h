#pragma once

#include <compare>
#include <map>
#include <mutex>

#include "runtime/job.h"

namespace sundog::runtime {

// How OpenSHMEM named some PEs before it had teams.
struct ActiveSet {
  int start;
  int log_stride;
  int size;
  // Tells apart the collectives that several threads make on the same PEs at once.
  std::size_t channel = 0;

  auto operator<=>(const ActiveSet&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Gives each active set a team at its first use, and keeps it for the rest of the job.
class ActiveSets {
 public:
  explicit ActiveSets(Job& job) : job_(job) {}

  // Collective over the set alone. Throws if it is malformed or leaves out this PE.
  int team_of(ActiveSet set);

 private:
  std::vector<int> members_of(const ActiveSet& set) const;

  Job& job_;
  std::mutex mutex_;
  std::map<ActiveSet, int> teams_;
};

}  // namespace sundog::runtime
