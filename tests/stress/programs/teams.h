// Overlapping teams, each of which exists in all three faces.
#pragma once

#include <nccl.h>
#include <nvshmem.h>
#include <shmem.h>

#include <string>
#include <vector>

#include "dice.h"

namespace stress {

// Every PE knows every team. Only members hold its handles.
struct Team {
  std::vector<int> members;
  nvshmem_team_t nvshmem = NVSHMEM_TEAM_INVALID;
  shmem_team_t shmem = SHMEM_TEAM_INVALID;
  ncclComm_t nccl = nullptr;

  int size() const { return static_cast<int>(members.size()); }
  int rank() const;  // -1 for an outsider
  bool has_me() const { return rank() >= 0; }
  std::string describe() const;
};

// Every PE makes every call, and outsiders only take note.
class Teams {
 public:
  Teams();
  Teams(const Teams&) = delete;
  Teams& operator=(const Teams&) = delete;
  ~Teams();

  const Team& pick(Dice& dice) const { return teams_[dice.below(teams_.size())]; }

  void split(const Team& parent, Dice& dice);
  void destroy_some(Dice& dice);

 private:
  std::vector<Team> teams_;  // the world first
};

}  // namespace stress
