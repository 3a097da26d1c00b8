#include "team_checks.h"

#include <sundog.h>

#include <algorithm>
#include <utility>

#include "workloads.h"

namespace checks {
namespace {

constexpr std::size_t kMaxBytes = 32 << 10;
constexpr nvshmem_team_t kWorld = NVSHMEM_TEAM_WORLD;
constexpr nvshmem_team_t kInvalid = NVSHMEM_TEAM_INVALID;

int rank_in(const std::vector<int>& members, int pe) {
  const auto found = std::find(members.begin(), members.end(), pe);
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

nvshmem_team_t split(nvshmem_team_t parent, int start, int stride, int size) {
  nvshmem_team_t team = kWorld;
  REQUIRE_EQ(nvshmem_team_split_strided(parent, start, stride, size, nullptr, 0, &team), 0);
  return team;
}

nvshmem_team_t from_list(nvshmem_team_t parent, const std::vector<int>& ranks) {
  nvshmem_team_t team = kWorld;
  REQUIRE_EQ(sundog_team_from_pes(parent, ranks.data(), static_cast<int>(ranks.size()), &team), 0);
  return team;
}

class TeamChecks {
 public:
  explicit TeamChecks(const Form& form) : form_(form) {}

  void predefined() const {
    check(kWorld, progression(0, 1, pes()));
    check(NVSHMEM_TEAM_SHARED, progression(own_node().first, 1, own_node().size));
    check(NVSHMEMX_TEAM_NODE, progression(own_node().first, 1, own_node().size));
    check(NVSHMEMX_TEAM_SAME_MYPE_NODE, counterparts());
  }

  void strided() const {
    for (const int stride : {1, 2, 3}) {
      for (const int start : {0, pes() / 2, pes() - 1}) {
        const int size = (pes() - 1 - start) / stride + 1;
        check_and_destroy(split(kWorld, start, stride, size), progression(start, stride, size));
      }
    }
  }

  void grids() const {
    for (const int columns : {1, 2, 3, pes(), pes() + 5}) {
      const Context context(text("a grid of ", columns, " columns"));
      nvshmem_team_t row = kInvalid;
      nvshmem_team_t column = kInvalid;
      REQUIRE_EQ(nvshmem_team_split_2d(kWorld, columns, nullptr, 0, &row, nullptr, 0, &column), 0);
      const int x = me() % columns;
      const int row_start = me() - x;
      REQUIRE_EQ(nvshmem_team_translate_pe(row, x, column), me() / columns);
      check_and_destroy(row, progression(row_start, 1, std::min(columns, pes() - row_start)));
      check_and_destroy(column, progression(x, columns, (pes() - 1 - x) / columns + 1));
    }
  }

  // A split counts in its parent's ranks, and the child outlives the parent.
  void nested() const {
    const nvshmem_team_t evens = split(kWorld, 0, 2, (pes() + 1) / 2);
    if (evens == kInvalid) return;
    const int size = (pes() + 3) / 4;
    const nvshmem_team_t fours = split(evens, 0, 2, size);
    nvshmem_team_destroy(evens);
    check_and_destroy(fours, progression(0, 4, size));
  }

  void listed() const {
    std::vector<int> members;
    for (int pe = pes() - 1; pe >= 0; pe--) {
      if (pe != 1) members.push_back(pe);
    }
    std::rotate(members.begin(), members.begin() + members.size() / 2, members.end());
    const nvshmem_team_t team = from_list(kWorld, members);
    check(team, members);
    if (team == kInvalid) return;

    const int last = static_cast<int>(members.size()) - 1;
    check_and_destroy(split(team, last, 1, 1), {members.back()});
    check_and_destroy(from_list(team, progression(last, -1, last + 1)),
                      {members.rbegin(), members.rend()});
    nvshmem_team_destroy(team);
  }

  void configured() const {
    nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
    config.num_contexts = 3;
    nvshmem_team_t team = kInvalid;
    REQUIRE_EQ(nvshmem_team_split_strided(kWorld, 0, 1, pes(), &config,
                                          NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS, &team),
               0);
    config.num_contexts = 0;
    nvshmem_team_get_config(team, &config);
    REQUIRE_EQ(config.num_contexts, 3);
    check_and_destroy(team, progression(0, 1, pes()));
  }

  // PEs hold different numbers of teams, so they cannot all use the same place for the next one.
  void many() const {
    std::vector<nvshmem_team_t> teams(96);
    const auto members = [](int i) { return progression(i % 2 * (pes() / 2), 1, (pes() + 1) / 2); };
    for (int i = 0; i < 96; i++) teams[i] = from_list(kWorld, members(i));
    for (int i = 0; i < 96; i += 3) {
      nvshmem_team_destroy(teams[i]);
      teams[i] = from_list(kWorld, members(i));
    }
    for (int i = 0; i < 96; i++) check_and_destroy(teams[i], members(i));
  }

  // The second half stays out of all collectives until the first has made, used and destroyed a
  // team of its own.
  void disjoint() const {
    if (pes() == 1) return;
    const Symmetric<std::uint64_t> done;
    const int half = pes() / 2;
    const nvshmem_team_t first = split(kWorld, 0, 1, half);
    const nvshmem_team_t second = split(kWorld, half, 1, pes() - half);
    Step step{Verb::kWait};
    step.signal = done.get();
    step.value = 1;
    if (second != kInvalid) {
      form_.perform({step});
      check_and_destroy(second, progression(half, 1, pes() - half));
      return;
    }
    check_and_destroy(split(first, 0, 1, half), progression(0, 1, half));
    check_and_destroy(first, progression(0, 1, half));
    step.verb = Verb::kSignal;
    for (step.pe = half; me() == 0 && step.pe < pes(); step.pe++) form_.perform({step});
  }

 private:
  void check(nvshmem_team_t team, const std::vector<int>& members) const {
    check_team(form_, bench_, team, members);
  }

  void check_and_destroy(nvshmem_team_t team, const std::vector<int>& members) const {
    check(team, members);
    nvshmem_team_destroy(team);  // for NVSHMEM_TEAM_INVALID this does nothing
  }

  const Form& form_;
  Bench bench_{kMaxBytes};
};

}  // namespace

std::vector<int> progression(int start, int stride, int size) {
  std::vector<int> members(size);
  for (int i = 0; i < size; i++) members[i] = start + i * stride;
  return members;
}

void check_team(const Form& form, const Bench& bench, nvshmem_team_t team,
                const std::vector<int>& members) {
  std::string description = "the team of PEs";
  std::uint64_t seed = 0;
  for (const int pe : members) {
    description += text(" ", pe);
    seed = mix(seed, pe);
  }
  const Context context(description);

  REQUIRE_EQ(nvshmem_team_my_pe(team), rank_in(members, me()));
  if (rank_in(members, me()) < 0) {
    REQUIRE_EQ(team, kInvalid);
    REQUIRE_EQ(nvshmem_team_n_pes(team), -1);
    REQUIRE_EQ(nvshmem_team_translate_pe(kWorld, 0, team), -1);
    return;
  }
  const int size = static_cast<int>(members.size());
  REQUIRE_EQ(nvshmem_team_n_pes(team), size);
  for (int pe = 0; pe < pes(); pe++) {
    REQUIRE_EQ(nvshmem_team_translate_pe(kWorld, pe, team), rank_in(members, pe));
    REQUIRE_EQ(nvshmem_team_translate_pe(team, pe, kWorld), pe < size ? members[pe] : -1);
  }
  bench.check(form, random_mix(team, 8, kMaxBytes, seed));
}

void check_teams(const Form& form) {
  const TeamChecks teams(form);
  teams.predefined();
  teams.strided();
  teams.grids();
  teams.nested();
  teams.listed();
  teams.configured();
  teams.many();
  teams.disjoint();
}

void check_bad_splits(const Form& form) {
  nvshmem_team_t team = kWorld;
  const auto refused = [&](int status) {
    return status != 0 && std::exchange(team, kWorld) == kInvalid;
  };
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 41, 1, 1, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 0, 42, 2, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 0, 1, 43, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, -1, 1, 1, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 0, 1, 0, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 0, 0, 2, nullptr, 0, &team)));
  REQUIRE(refused(nvshmem_team_split_strided(kWorld, 1, INT32_MAX, 3, nullptr, 0, &team)));

  nvshmem_team_t column = kWorld;
  REQUIRE(refused(nvshmem_team_split_2d(kWorld, -44, nullptr, 0, &team, nullptr, 0, &column)));
  REQUIRE_EQ(column, kInvalid);

  const int outside[] = {0, 45};
  const int repeated[] = {0, 0};
  REQUIRE(refused(sundog_team_from_pes(kWorld, outside, 2, &team)));
  REQUIRE(refused(sundog_team_from_pes(kWorld, repeated, 2, &team)));
  REQUIRE(refused(sundog_team_from_pes(kWorld, repeated, 0, &team)));
  TeamChecks(form).nested();
}

}  // namespace checks
