#include "core/host_scratch_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "pes.h"

namespace sundog::test {
namespace {

constexpr int kPair[] = {0, 1};
constexpr std::size_t kLastByte = Team::kHostScratchBytes - 1;

void expect_working(const Team& team, int salt) {
  const std::vector<int> all = team.allgather(8 * salt + team.world().pe());
  for (int rank = 0; rank < team.size(); rank++) EXPECT_EQ(all[rank], 8 * salt + team.pe_of(rank));
}

TEST(HostScratchPool, ABlockIsKeptForItsLastHolderAndThenComesBackClear) {
  run_pes(2, [](World& world) {
    HostScratchPool shelf(world.team());
    Team::Holds first = shelf.lend(world.team(), kPair);
    ASSERT_EQ(first.size(), 2U);
    char* const block = first[0].get();
    if (world.pe() == 0) {
      block[0] = block[kLastByte] = 1;
      first.clear();
    }
    const Team::Holds second = shelf.lend(world.team(), kPair);
    EXPECT_NE(second[0].get(), block);
    EXPECT_EQ(block[0], 1);

    first.clear();
    world.team().synchronize();
    EXPECT_EQ(shelf.lend(world.team(), kPair)[0].get(), block);
    EXPECT_EQ(block[0] | block[kLastByte], 0);
  });
}

TEST(HostScratchPool, NoMemberGetsBlocksWhenOneHasRunOutAndNoneIsLost) {
  run_pes(2, [](World& world) {
    HostScratchPool shelf(world.team());
    const auto lend = [&](std::span<const int> pes) {
      world.team().synchronize();
      return shelf.lend(world.team(), pes);
    };
    std::vector<Team::Holds> hoard(HostScratchPool::kBlocksPerPe);
    for (Team::Holds& holds : hoard) holds = lend(std::span(kPair, world.pe() == 0 ? 1 : 0));
    for (std::size_t i = 0; i < hoard.size(); i++) EXPECT_TRUE(lend(kPair).empty());
    hoard.pop_back();
    EXPECT_EQ(lend(kPair).size(), 2U);
  });
}

// Teams end with no barrier, and at times there are more than the shelf has blocks for.
TEST(HostScratchPool, RandomTeamsComeAndGoWhileOnePeLags) {
  run_pes(5, [](World& world) {
    std::mt19937 random(7);
    std::vector<std::unique_ptr<Team>> teams(2 * std::size_t{HostScratchPool::kBlocksPerPe});
    std::vector<int> ranks = {0, 1, 2, 3, 4};
    for (int step = 0; step < 200; step++) {
      std::ranges::shuffle(ranks, random);
      const std::span members(ranks.data(), 1 + random() % ranks.size());
      const bool joins = std::ranges::count(members, world.pe()) != 0;
      std::unique_ptr<Team>& team = teams[random() % teams.size()];
      if (step % 20 == world.pe()) fall_behind();
      if (team) expect_working(*team, step);
      team.reset();
      team = world.team().split(members.first(joins ? members.size() : 0));
      if (team) expect_working(*team, -step);
    }
  });
}

}  // namespace
}  // namespace sundog::test
