// The collectives of a CPU thread.
#include <gmock/gmock.h>

#include <array>
#include <tuple>

#include "base/error.h"
#include "exchange.h"
#include "pes.h"

namespace sundog::test {
namespace {

using coll::Algorithm;
using coll::Kind;
using Parameters = std::tuple<int, Algorithm>;

class Collectives : public testing::TestWithParam<Parameters> {
 protected:
  static void on_each_pe(const std::function<void(Team&, Bench&)>& body) {
    const auto with_bench = [&](World& world) {
      Bench bench(world);
      body(world.team(), bench);
    };
    run_pes(std::get<int>(GetParam()), with_bench, std::get<Algorithm>(GetParam()));
  }
};

TEST_P(Collectives, DeliverOddSizes) {
  on_each_pe([](Team& team, Bench& bench) {
    // One part of the first overflows a mailbox, and so do four parts of the second.
    const std::size_t longest = team.size() < 4 ? 70'001 : 17'003;
    for (const Exchange& exchange : every_exchange({0, 1, 7, 129, 4099, longest})) {
      bench.check(team, exchange);
    }
  });
}

TEST_P(Collectives, WaitForALatePe) {
  on_each_pe([](Team& team, Bench& bench) {
    int turn = 0;
    for (const Exchange& exchange : every_exchange({3, 17'001U / team.size()})) {
      // It is late with its source, and then late to look at its result.
      const bool is_late = turn++ / 3 % team.size() == team.rank();
      if (is_late) fall_behind();
      bench.check(team.view(), exchange, [&](const coll::Call& call) {
        team.run(call);
        if (is_late) fall_behind();
      });
    }
  });
}

TEST_P(Collectives, CrossEveryWrapAround) {
  // Of the header's 16 bits, of the flag's 32, and of the count of epochs.
  for (const std::uint32_t wrap : {1U << 16, 0U, 0U - 40}) {
    on_each_pe([&](Team& world_team, Bench& bench) {
      std::vector<int> ranks;
      for (int rank = world_team.size(); rank > 0; rank--) ranks.push_back(rank - 1);
      const std::unique_ptr<Team> team = world_team.split(ranks);
      skip_to_flag(team->view(), wrap - 6);
      for (const Exchange& exchange : every_exchange({5})) {
        if (team->rank() == 0) fall_behind();
        bench.check(*team, exchange);
      }
    });
  }
}

std::string name_of(const testing::TestParamInfo<Parameters>& info) {
  return fmt::format("{}{}", info_of(std::get<Algorithm>(info.param)).name,
                     std::get<int>(info.param));
}

INSTANTIATE_TEST_SUITE_P(, Collectives,
                         testing::Combine(testing::Values(1, 2, 3, 4, 7),
                                          testing::Values(Algorithm::kAuto, Algorithm::kPackets,
                                                          Algorithm::kDirect)),
                         name_of);

// As when PEs sum counters that their peers keep updating, and all must come to the same verdict.
TEST(ShortReduction, IsDoneWithEverySourceOnceAnyPeReturns) {
  std::array<std::uint8_t, 3> counters{};
  run_pes(3, [&](World& world) {
    for (int round = 0; round < 80; round++) {
      std::uint8_t sum = 0;
      world.team().run({Kind::kAllreduce,
                        1,
                        {arch::Type::kUint8, arch::Op::kSum},
                        coll::Buffer::local(&sum),
                        coll::Buffer::local(&counters[world.pe()])});
      counters[(world.pe() + 1) % 3]++;
      EXPECT_EQ(sum, 3 * round);
      world.team().barrier();
    }
  });
}

// The variables are plain, so ThreadSanitizer checks that a barrier orders them too.
TEST(Barrier, SeparatesWritesFromReads) {
  for (const int pes : {2, 3, 7}) {
    std::vector<int> rounds(pes);
    run_pes(pes, [&](World& world) {
      for (int round = 1; round <= 30; round++) {
        if (round % pes == world.pe()) fall_behind();
        rounds[world.pe()] = round;
        world.team().barrier();
        EXPECT_THAT(rounds, testing::Each(round));
        world.team().barrier();
      }
    });
  }
}

TEST(Mismatch, FailsEveryPeWhateverAlgorithmsTheyChose) {
  for (const std::size_t odd_count : {0, 99, 70'000}) {
    run_pes(4, [&](World& world) {
      Bench bench(world);
      const Exchange exchange{Kind::kAllreduce, world.pe() == 2 ? odd_count : 100};
      EXPECT_THAT([&] { bench.check(world.team(), exchange); },
                  testing::ThrowsMessage<Error>(
                      testing::AllOf(testing::HasSubstr(fmt::format(" {} on PE 2", odd_count)),
                                     testing::HasSubstr(" 100 on PE "))));
    });
  }
}

}  // namespace
}  // namespace sundog::test
