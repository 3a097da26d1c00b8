#include "teams.h"

#include <algorithm>

#include "../../nvshmem/programs/harness.h"

namespace stress {
namespace {

using checks::me;

constexpr std::size_t kTeamsKept = 6;

Team subset(const Team& parent, int start, int stride, int size) {
  Team team;
  for (int rank = 0; rank < size; rank++) {
    team.members.push_back(parent.members[start + rank * stride]);
  }
  return team;
}

// Collective over the parent. `team` is the caller's own, if it has any.
void split_nccl_and_check(const Team& parent, int color, Team& team) {
  REQUIRE_EQ(ncclCommSplit(parent.nccl, team.has_me() ? color : NCCL_SPLIT_NOCOLOR, team.rank(),
                           &team.nccl, nullptr),
             ncclSuccess);
  int nccl_rank = -1;
  if (team.nccl != nullptr) REQUIRE_EQ(ncclCommUserRank(team.nccl, &nccl_rank), ncclSuccess);
  REQUIRE_EQ(nccl_rank, team.rank());
  REQUIRE_EQ(nvshmem_team_my_pe(team.nvshmem), team.rank());
  REQUIRE_EQ(shmem_team_my_pe(team.shmem), team.rank());
}

std::vector<Team> split_strided(const Team& parent, Dice& dice) {
  const int step = 1 + dice.below(2);
  const int first = dice.below((parent.size() + 1) / 2);
  const int room = (parent.size() - 1 - first) / step + 1;
  const int size = room - dice.below((room + 1) / 2);
  const bool is_reversed = dice.one_in(3);
  const int start = is_reversed ? first + (size - 1) * step : first;
  const int stride = is_reversed ? -step : step;

  Team team = subset(parent, start, stride, size);
  if (!parent.has_me()) return {team};
  REQUIRE_EQ(
      nvshmem_team_split_strided(parent.nvshmem, start, stride, size, nullptr, 0, &team.nvshmem),
      0);
  REQUIRE_EQ(shmem_team_split_strided(parent.shmem, start, stride, size, nullptr, 0, &team.shmem),
             0);
  split_nccl_and_check(parent, 0, team);
  return {team};
}

// The columns, and then the rows.
std::vector<Team> split_grid(const Team& parent, Dice& dice) {
  const int size = parent.size();
  const int width = std::min(size, 2 + dice.below(2));
  std::vector<Team> teams;
  teams.reserve(width + size);
  for (int x = 0; x < width; x++)
    teams.push_back(subset(parent, x, width, (size - 1 - x) / width + 1));
  for (int start = 0; start < size; start += width) {
    teams.push_back(subset(parent, start, 1, std::min(width, size - start)));
  }
  if (!parent.has_me()) return teams;

  const int x = parent.rank() % width;
  const int y = parent.rank() / width;
  Team& column = teams[x];
  Team& row = teams[width + y];
  REQUIRE_EQ(nvshmem_team_split_2d(parent.nvshmem, width, nullptr, 0, &row.nvshmem, nullptr, 0,
                                   &column.nvshmem),
             0);
  REQUIRE_EQ(
      shmem_team_split_2d(parent.shmem, width, nullptr, 0, &row.shmem, nullptr, 0, &column.shmem),
      0);
  split_nccl_and_check(parent, x, column);
  split_nccl_and_check(parent, y, row);
  return teams;
}

void destroy(const Team& team) {
  if (!team.has_me()) return;
  nvshmem_team_destroy(team.nvshmem);
  shmem_team_destroy(team.shmem);
  REQUIRE_EQ(ncclCommDestroy(team.nccl), ncclSuccess);
}

}  // namespace

int Team::rank() const {
  const auto found = std::find(members.begin(), members.end(), me());
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

std::string Team::describe() const {
  std::string text = "PEs";
  for (const int pe : members) text += ' ' + std::to_string(pe);
  return text;
}

Teams::Teams() {
  static ncclUniqueId id;
  if (me() == 0) REQUIRE_EQ(ncclGetUniqueId(&id), ncclSuccess);
  shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &id, sizeof id, 0);
  Team world{{}, NVSHMEM_TEAM_WORLD, SHMEM_TEAM_WORLD};
  for (int pe = 0; pe < checks::pes(); pe++) world.members.push_back(pe);
  REQUIRE_EQ(ncclCommInitRank(&world.nccl, world.size(), id, me()), ncclSuccess);
  teams_.push_back(world);
}

Teams::~Teams() {
  std::for_each(teams_.begin() + 1, teams_.end(), destroy);
  REQUIRE_EQ(ncclCommDestroy(teams_[0].nccl), ncclSuccess);
}

void Teams::split(const Team& parent, Dice& dice) {
  // Small teams only have smaller children, and would soon be all that is left.
  const Team& source = parent.size() > 2 ? parent : teams_[0];
  const auto children = dice.one_in(4) ? split_grid(source, dice) : split_strided(source, dice);
  teams_.insert(teams_.end(), children.begin(), children.end());
}

void Teams::destroy_some(Dice& dice) {
  while (teams_.size() > kTeamsKept) {
    const auto team = teams_.begin() + 1 + dice.below(teams_.size() - 1);
    destroy(*team);
    teams_.erase(team);
  }
}

}  // namespace stress
