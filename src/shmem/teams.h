// A job's teams by handle: the predefined ones, and those that splits make.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/world.h"
#include "shmem/closed_teams.h"
#include "shmem/team_rendezvous.h"
#include "shmem/team_table.h"

namespace sundog::shmem {

std::vector<int> progression(int start, int stride, int size);

// The teams of a SHMEM job, by handle, and the ways to make them. Those are collective over the
// parent, give an invalid handle to PEs that they leave out, and throw a Refusal on all PEs if the
// arguments make no team.
class Teams {
 public:
  // Hears of a handle that has come to name a team, or (with null) has ceased to.
  using Listener = std::function<void(int handle, const Team* team)>;

  // Collective. Makes the predefined teams.
  explicit Teams(World& world);

  // Throws unless the handle is live.
  Team& at(int handle) const { return *entry(handle).team; }
  int contexts_of(int handle) const { return entry(handle).contexts; }

  // These give -1 for the invalid team, as the standards ask.
  int rank_in(int handle) const;
  int size_of(int handle) const;
  int translate(int from, int rank, int to) const;

  int split_strided(int parent, int start, int stride, int size, int contexts);
  int split_list(int parent, std::span<const int> ranks);

  struct Axes {
    int row;
    int column;
  };
  Axes split_2d(int parent, int columns, int row_contexts, int column_contexts);

  // Collective over the `size` PEs that pass this `id`, and no others.
  int assemble(std::uint64_t id, int size, int rank, int contexts);
  // The same for PEs that all know the members already.
  int convene(std::uint64_t id, std::span<const int> pes);

  // Collective over the team. Does nothing for the invalid one.
  void destroy(int handle);

  // Tells the listener of the teams that exist, and of every change from now on.
  void listen(Listener listener);

 private:
  const TeamTable::Entry& entry(int handle) const {
    const TeamTable::Entry* found = table_.find(handle);
    if (found == nullptr) world_.cpu().fail({arch::Problem::kNoSuchTeam, {std::uint64_t(handle)}});
    return *found;
  }

  int split(Team& parent, std::span<const int> ranks, int contexts);
  int adopt(std::unique_ptr<Team> team, int contexts);
  void release(int handle);
  void release_unused(const Team& among);
  int reserve_together(Team& team, bool needs_one);
  void add(int handle, std::unique_ptr<Team> team, int contexts);

  World& world_;
  TeamTable table_;
  ClosedTeams closed_;
  TeamRendezvous rendezvous_;
  Listener listener_;
};

}  // namespace sundog::shmem
