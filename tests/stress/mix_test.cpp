// programs/mix.cpp, briefly. For a long run, start it with `sundog run` and --seconds.
#include "tools/support.h"

namespace sundog::test {
namespace {

class RandomMix : public testing::TestWithParam<int> {};

TEST_P(RandomMix, MatchesItsModels) {
  const int pes = GetParam();
  const std::string steps = std::to_string((is_sanitized() ? 800 : 5000) / pes);
  Command command = job(pes, "tests/stress/mix", {"--seed", std::to_string(pes), "--steps", steps});
  command.environment["CUDA_VISIBLE_DEVICES"] = "";
  const Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, pes, {steps + " steps"}));
  EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(Pes, RandomMix, testing::Values(3, 4, 7),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sundog::test
