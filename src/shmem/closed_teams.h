// Teams that the program has destroyed, but that kernels which it launched earlier may still use.
// A destruction cannot wait for those, as one may be a persistent kernel that has nothing to do
// with the team. So a team keeps its scratch until all its members have seen that work end.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "core/team.h"

namespace sundog::shmem {

class ClosedTeams {
 public:
  // take_unused() among this team must follow.
  void add(int handle, const Team& team, Gpu& gpu);

  // Collective over `among`. Takes out the teams whose members are all there and done with them,
  // and gives their handles.
  std::vector<int> take_unused(const Team& among, Gpu& gpu);

 private:
  struct Closed {
    int handle;
    int size;
    std::function<bool()> is_unused;
    bool is_voting = true;  // its destruction is still using it, for take_unused()
  };

  std::vector<std::uint64_t> unused_here(const Team& among);

  std::mutex mutex_;
  std::map<std::uint64_t, Closed> teams_;  // by id
};

}  // namespace sundog::shmem
