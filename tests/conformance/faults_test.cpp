// Kinds of failure that users of other libraries have reported.
#include "cases.h"
#include "sundog/version.h"

namespace sundog::test {
namespace {

TEST(MixedBuilds, FailWithBothVersions) {
  const std::vector<std::string> versions = {"77\\.8\\.9", SUNDOG_VERSION_STRING, "; compile"};
  expect_refusal("setup", "foreign_program", "nvshmem_init", versions);
  expect_refusal("setup", "foreign_library", "loading a library", versions);
}

TEST(InitOrder, ASplitMayComeFirst) { expect_quiet_pass("faults", 4, {"split_at_once"}); }

TEST(NestedSplit, CountsInTheParent) { expect_quiet_pass("faults", 6, {"nested_split"}); }

TEST(ExhaustedHeap, IsReportedOnceAndNotForZeroBytes) {
  const Environment limit = {{"NVSHMEM_SYMMETRIC_SIZE", "64M"}};
  EXPECT_EQ(count_of("sundog: ", expect_pass("faults", 4, {"exhaust_heap"}, limit).err), 1);
  expect_quiet_pass("faults", 4, {"allocate_nothing"}, limit);
}

TEST(TeamLimit, FailsAlikeOnAllPesUntilATeamIsDestroyed) {
  const Outcome outcome = expect_pass("faults", 2, {"team_limit"});
  EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmem_team_split_strided: ", {"2048", "destroy"}));
}

TEST(UnstableSums, HaveOneValueWhateverTheSizeAndAlgorithm) {
  ONLY_ON_ONE_NODE("sums go in rank order only within a node");
  for (const char* algorithm : {"auto", "packets", "direct"}) {
    expect_quiet_pass("faults", 4, {"unstable_sums"}, {{"SUNDOG_ALGORITHM", algorithm}});
  }
}

class Exit : public testing::TestWithParam<int> {};

TEST_P(Exit, IsCleanAfterFinalize) { expect_quiet_pass("faults", GetParam(), {"plain"}); }

TEST_P(Exit, IsCleanWithNoFinalize) { expect_quiet_pass("faults", GetParam(), {"never_finalize"}); }

TEST_P(Exit, IsCleanWhenAHandlerFinalizes) {
  const Outcome outcome = expect_pass("faults", GetParam(), {"finalize_at_exit"});
  EXPECT_EQ(count_of("finalized\n", outcome.out), GetParam()) << outcome;
  EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(Pes, Exit, testing::Values(1, 16), testing::PrintToStringParamName());

TEST(FlakyStart, RaggedStartsAllSucceed) {
  for (int start = 0; start < 5; start++) expect_quiet_pass("faults", 32, {"ragged_start"});
}

TEST(FlakyStart, AnAbsentPeIsNamed) {
  const Outcome outcome =
      run_cases("faults", 3, {"pe_2_stays_out"}, {{"SUNDOG_START_TIMEOUT", "2"}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(
      reported(outcome, "sundog: PE [01]: nvshmem_init: ", {"PE 2 ", "SUNDOG_START_TIMEOUT"}));
}

class Footprint : public testing::Test {
 protected:
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "a sanitizer holds memory of its own";
  }
};

TEST_F(Footprint, AnIdlePeHoldsUnder8MiB) { expect_quiet_pass("faults", 4, {"idle"}); }

TEST_F(Footprint, ALiveTeamHoldsUnder1MiB) {
  ONLY_ON_ONE_NODE("UCX keeps pools that grow with use");
  expect_quiet_pass("faults", 2, {"live_teams"});
}

// On a busy machine a pinned PE would wait for its own core at each of these many meetings.
TEST_F(Footprint, DestroyedTeamsLeaveNothing) {
  ONLY_ON_ONE_NODE("UCX keeps pools that grow with use");
  expect_quiet_pass("faults", 2, {"team_cycles"}, {{"SUNDOG_PIN", "off"}});
}

}  // namespace
}  // namespace sundog::test
