#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

using Cases = std::vector<std::string>;

Outcome expect_pass(int pes, const Cases& cases,
                    const decltype(Command::environment)& settings = {}) {
  Command command = job(pes, "tests/nvshmem/host_checks", cases);
  command.environment = settings;
  Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, pes, cases));
  return outcome;
}

class HostApi : public testing::TestWithParam<int> {
 protected:
  // A correct program gets no messages.
  static void expect_quiet_pass(const Cases& cases,
                                const decltype(Command::environment)& settings = {}) {
    EXPECT_EQ(count_of("sundog:", expect_pass(GetParam(), cases, settings).err), 0);
  }

  const Cases collectives_ = {"collectives", "reductions", "ordered_sums", "mixes"};
};

TEST_P(HostApi, Transfers) { expect_quiet_pass({"transfers", "pointers", "private_buffers"}); }

TEST_P(HostApi, AtomicsSignalsAndWaits) { expect_quiet_pass({"scalars"}); }

TEST_P(HostApi, Collectives) { expect_quiet_pass(collectives_); }

TEST_P(HostApi, CollectivesByPackets) {
  expect_quiet_pass(collectives_, {{"SUNDOG_ALGORITHM", "packets"}});
}

TEST_P(HostApi, CollectivesByDirectAccess) {
  expect_quiet_pass(collectives_, {{"SUNDOG_ALGORITHM", "direct"}});
}

TEST_P(HostApi, Heap) { expect_quiet_pass({"heap"}); }

TEST_P(HostApi, Teams) { expect_quiet_pass({"teams", "invalid_parent"}); }

TEST_P(HostApi, ExhaustedHeapGivesNullAndRecovers) {
  const Outcome outcome = expect_pass(GetParam(), {"exhaustion", "heap"});
  EXPECT_TRUE(reported(outcome, "sundog: PE [0-9]+: nvshmem_malloc: ", {"32 TiB", "; "}));
}

// Under sanitizers, all six sizes would take minutes.
std::vector<int> job_sizes() {
  return is_sanitized() ? std::vector{1, 3} : std::vector{1, 2, 3, 4, 7, 16};
}

INSTANTIATE_TEST_SUITE_P(Pes, HostApi, testing::ValuesIn(job_sizes()),
                         testing::PrintToStringParamName());

// The setting is a ceiling, so each value runs on any processor.
TEST(HostReductions, AgreeAtEverySimdWidth) {
  for (const char* width : {"baseline", "avx2", "avx512"}) {
    SCOPED_TRACE(width);
    expect_pass(4, {"reductions", "ordered_sums"}, {{"SUNDOG_SIMD", width}});
  }
}

TEST(HostHeap, StopsAtItsLimitAndNamesTheSetting) {
  const Outcome outcome = expect_pass(3, {"heap_of_16_mib"}, {{"SUNDOG_HEAP_SIZE", "16M"}});
  EXPECT_TRUE(reported(outcome, "sundog: PE [0-9]+: nvshmem_malloc: ", {"SUNDOG_HEAP_SIZE"}));
}

TEST(HostTeams, BadSplitsAreExplainedAndTheJobGoesOn) {
  const Outcome outcome = expect_pass(4, {"bad_splits"});
  const std::string pe = "sundog: PE [0-3]: ";
  for (const char* value : {"41", "42", "43"}) {
    EXPECT_TRUE(reported(outcome, pe + "nvshmem_team_split_strided: ", {value, "; "}));
  }
  EXPECT_TRUE(reported(outcome, pe + "nvshmem_team_split_2d: ", {"-44", "; "}));
  EXPECT_TRUE(reported(outcome, pe + "sundog_team_from_pes: ", {"45", "; "}));
}

TEST(HostProgram, StartedAloneIsAJobOfOnePe) {
  EXPECT_TRUE(passed(run({{built("tests/nvshmem/host_checks"), "scalars"}}), 1, {"scalars"}));
}

}  // namespace
}  // namespace sundog::test
