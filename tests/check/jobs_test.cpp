// What a checked job says, how it ends, and what is refused.
#include "check/reports.h"

namespace sundog::test {
namespace {

class CheckedJob : public testing::Test {
 protected:
  void SetUp() override { ONLY_ON_ONE_NODE("--check refuses several"); }

  static Command runs(int pes, const std::string& name, int number = 0) {
    return job(pes, "tests/check/runs", {name, std::to_string(number)});
  }
};

TEST_F(CheckedJob, NamesTheAllocationAndBothAccesses) {
  const Outcome outcome = run(job(2, "tests/check/kernels", {"erased_signal", "racy", "0"}));
  EXPECT_TRUE(reported(outcome, "sundog: race on PE [01], at offset 1024 in the 1.008 KiB",
                       {"from nvshmem_calloc at .*kernels.cu:[0-9]+$"}));
  EXPECT_TRUE(reported(outcome, "  PE [01]: a store in a kernel at .*kernels.cu:"));
  EXPECT_TRUE(reported(outcome, "  PE [01]: nvshmemx_signal_op writes in a kernel at "));
}

TEST_F(CheckedJob, NamesAVariableOrALentBuffer) {
  const Outcome global = run(job(3, "tests/check/host", {"large_put", "racy", "0"}));
  EXPECT_TRUE(reported(global, "sundog: race on PE 1, at offset 40001", {"the variable dest$"}));
  EXPECT_TRUE(reported(global, "  PE 0: shmem_putmem writes"));
  EXPECT_TRUE(reported(global, "  PE 1: a load"));
  EXPECT_TRUE(reported(run(job(3, "tests/check/host", {"unfinished_get", "racy", "0"})),
                       "sundog: race on PE ., at offset 16 in the 32 bytes that it lent"));
}

TEST_F(CheckedJob, ReportsASkippedWaitInEveryRun) {
  for (int i = 0; i < 100; i++) {
    const Outcome outcome = run(job(2, "tests/check/kernels", {"skipped_wait", "racy", "-1"}));
    ASSERT_EQ(racing_lines(outcome, "kernels.cu").size(), 2) << outcome;
  }
}

TEST_F(CheckedJob, ReportsAPairOfLinesOnce) {
  const Outcome outcome = run(on_host_heap(runs(7, "race")));
  EXPECT_EQ(outcome.status, kStatusOfARace);
  EXPECT_EQ(count_of("race on", outcome.err), 1) << outcome;
  EXPECT_EQ(count_of("--check found 1 race\n", outcome.err), 1) << outcome;
}

TEST_F(CheckedJob, KeepsTheProgramsOwnFailure) {
  const Outcome outcome = run(runs(3, "race_and_fail", 5));
  EXPECT_EQ(outcome.status, 5);
  EXPECT_TRUE(reported(outcome, "sundog: race on"));
}

TEST_F(CheckedJob, FailsForARaceEvenAfterAGlobalExit) {
  const Outcome outcome = run(runs(3, "race_and_leave"));
  EXPECT_EQ(outcome.status, kStatusOfARace) << outcome;
}

TEST_F(CheckedJob, WarnsOnceOfHostCodeOnTheHeapAndSucceeds) {
  const Outcome outcome = run(runs(3, "touch_heap"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("warning: host code touches the heap", outcome.err), 1) << outcome;
  EXPECT_TRUE(reported(outcome, "  PE .: a store at .*runs.c:"));
  EXPECT_TRUE(is_clean(run(on_host_heap(runs(3, "touch_heap")))));
}

TEST_F(CheckedJob, GivesAWaitOnlyAValueThatItCouldHaveSeen) {
  EXPECT_EQ(run(runs(4, "count_arrivals")).out, "4\n");
}

TEST_F(CheckedJob, AcceptsAFlagThatIsLoweredAndPutAgain) {
  EXPECT_TRUE(is_clean(run(on_host_heap(runs(3, "reuse_flag")))));
}

TEST_F(CheckedJob, LetsFinalizeCompleteAGet) {
  EXPECT_TRUE(is_clean(run(runs(3, "read_after_finalize"))));
}

TEST_F(CheckedJob, MemoryDoesNotGrowWithTheRun) {
  const auto peak_kibibytes = [](int steps) {
    const Outcome outcome = run(runs(2, "go_on", steps));
    EXPECT_TRUE(is_clean(outcome));
    return std::stol(outcome.out);
  };
  // Eight bytes for each step would show.
  EXPECT_LT(peak_kibibytes(90'000), peak_kibibytes(10'000) + 600);
}

TEST_F(CheckedJob, IsRefusedAcrossNodes) {
  const Outcome outcome = run({{built("bin/sundog"), "run", "-n", "2", "--nodes", "2",
                                built("tests/check/runs"), "race", "0"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(reported(outcome, "sundog: ", {"spans 2 nodes", "run it on one"}));
}

TEST_F(CheckedJob, IsRefusedWithAnUncheckedPe) {
  const Outcome outcome =
      run({{built("bin/sundog"), "run", "-n", "3", "sh", "-c",
            R"(if [ $PMI_RANK = 1 ]; then exec "$0"; else exec "$1" race 0; fi)",
            built("examples/hello"), built("tests/check/runs")}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(reported(outcome, "sundog: ", {"PE 1 was built without --check", "build all alike"}));
}

}  // namespace
}  // namespace sundog::test
