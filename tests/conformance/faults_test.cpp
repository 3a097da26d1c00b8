// Kinds of failure that users of other libraries have reported.
#include <array>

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

TEST(MinAndMax, IgnoreANanOnAnyPe) {
  for (const char* algorithm : {"packets", "direct"}) {
    expect_quiet_pass("faults", 3, {"extremes_with_nans"}, {{"SUNDOG_ALGORITHM", algorithm}});
  }
}

TEST(SystemLimits, ASettingGrantsNoMoreThanTheMachineHas) {
  ONLY_ON_ONE_NODE("each pretend node counts on the whole machine");
  const Outcome outcome =
      expect_pass("faults", 2, {"allocate_the_machine"}, {{"NVSHMEM_SYMMETRIC_SIZE", "100T"}});
  EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmem_malloc: ", {"there is memory for"}));
}

// In a mount namespace of its own, the PE sees a made-up hierarchy with a limit on its parent.
TEST(SystemLimits, TheHeapStaysWithinAnEnclosingControlGroup) {
  if (run({{"unshare", "-rm", "true"}}).status != 0) GTEST_SKIP() << "no mount namespaces";
  const std::array<const char*, 4> versions[] = {
      {"0::/job/step\n", "groups/job/memory.max", "groups/job/step/memory.max", "max\n"},
      {"5:cpu:/other\n4:memory:/job/step\n", "groups/memory/job/memory.limit_in_bytes",
       "groups/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"}};
  for (const auto& [membership, parents_file, own_file, no_limit] : versions) {
    const TemporaryFolder folder;
    folder.write("membership", membership);
    folder.write(parents_file, std::to_string(72 << 20));
    folder.write(own_file, no_limit);
    const Outcome outcome = run({{"unshare", "-rm", "sh", "-ec",
                                  R"(mount --bind "$0"/groups /sys/fs/cgroup
                                     mount --bind "$0"/membership /proc/$$/cgroup
                                     exec "$1" exhaust_heap)",
                                  folder.path(), built("tests/conformance/faults")}});
    EXPECT_TRUE(passed(outcome, 1, {"exhaust_heap"}));
    EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmem_malloc: ", {"memory for 72 MiB"}));
  }
}

TEST(HostFilledHeap, DrawsNoAdviceToChooseAGpuOnTheCpuTarget) {
  const TemporaryFolder folder;
  folder.write("fill.cu", R"(#include <nvshmem.h>
    int main() {
      nvshmem_init();
      *static_cast<int*>(nvshmem_malloc(sizeof(int))) = 1;
      nvshmem_finalize();
    })");
  ASSERT_TRUE(succeeded(run({{built("bin/sundog"), "cc", "--target", "cpu",
                              folder.path() / "fill.cu", "-o", folder.path() / "fill"}})));
  const Outcome outcome = run(job(2, folder.path() / "fill"));
  EXPECT_TRUE(outcome.status == 0 && outcome.err.empty()) << outcome;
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

TEST_F(Footprint, ALiveTeamHoldsUnder1MiB) { expect_quiet_pass("faults", 2, {"live_teams"}); }

// On a busy machine a pinned PE would wait for its own core at each of these many meetings.
TEST_F(Footprint, DestroyedTeamsLeaveNothing) {
  expect_quiet_pass("faults", 2, {"team_cycles"}, {{"SUNDOG_PIN", "off"}});
}

}  // namespace
}  // namespace sundog::test
