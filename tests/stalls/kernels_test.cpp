// What goes wrong in kernels and on streams. These run on the CPU target and on a GPU.
#include <csignal>

#include "held_job.h"

namespace sundog::test {
namespace {

#ifdef SUNDOG_TEST_ON_GPU
class InKernels : public GpuTest {
 protected:
  static Command kernels(const char* name) { return gpu_job(3, "tests/stalls/kernels", {name}); }
};
#else
class InKernels : public testing::Test {
 protected:
  static Command kernels(const char* name) {
    Command command = job(3, "cpu/tests/stalls/kernels", {name});
    command.environment["SUNDOG_CPU_DEVICES"] = "1";
    return command;
  }
};

TEST_F(InKernels, StoresThatVanishBetweenGpusAreFoundAtTheStart) {
  ONLY_ON_ONE_NODE("GPUs of different nodes never map each other");
  Command command = kernels("dead_path");
  command.environment["SUNDOG_CPU_DEVICES"] = "3";
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: ", {"from PE 1 \\(GPU 1\\) to PE 0 \\(GPU 0\\)", "ACS"}));
}

TEST_F(InKernels, IdleGpusGetOneWarning) {
  Command command = kernels("one_gpu");
  command.environment["SUNDOG_CPU_DEVICES"] = "3";
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("3 PEs use only 1 of the 3 GPUs", outcome.err), 1) << outcome;
}
#endif

Outcome expect_stall_at(const Command& command, const std::string& line) {
  HeldJob held(with_stall_time(command));
  held.await_report("stall");
  Outcome outcome = held.release();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_TRUE(reported(outcome, line));
  EXPECT_TRUE(reported(outcome, "sundog: stall: PE 1 .* waits for nobody"));
  return outcome;
}

TEST_F(InKernels, AStallIsReported) {
  const Outcome outcome =
      expect_stall_at(kernels("late_for_kernel"),
                      "  PEs 0, 2 wait in nvshmemx_barrier_all_block, in a kernel, for PE 1 ");
  ONLY_ON_ONE_NODE("the rest is about a GPU that is shared");
  EXPECT_TRUE(reported(outcome, "sundog: stall: ", {"no room on the shared GPU"}));
}

TEST_F(InKernels, AStallOnAStreamIsReported) {
  expect_stall_at(kernels("late_for_stream"),
                  "  PEs 0, 2 wait in nvshmemx_barrier_all_on_stream, in a kernel, for PE 1 ");
}

// The wait starts in the stream, and a kernel takes it over.
TEST_F(InKernels, SoIsOneWithoutMps) {
  Command command = kernels("late_for_stream");
  command.environment["SUNDOG_MPS"] = "off";
  expect_stall_at(command,
                  "  PEs 0, 2 wait in nvshmemx_barrier_all_on_stream, in a kernel, for PE 1 ");
}

TEST_F(InKernels, FormsThatNeverMeetAreBothShown) {
  Command command = with_stall_time(kernels("mixed_forms"));
  Process process(command);
  await_errors(process, "in a kernel, for PE");
  kill(process.pid(), SIGTERM);
  const Outcome outcome = process.wait();
  EXPECT_TRUE(reported(outcome, "  PE 1 waits in nvshmemx_barrier_all_on_stream, in a kernel"));
  EXPECT_TRUE(reported(outcome, "  PEs 0, 2 wait in nvshmem_barrier_all for PE 1 "));
}

TEST_F(InKernels, APeKilledInAKernelIsNamedAndTheNextJobRuns) {
  const Outcome outcome = run(kernels("killed_in_kernel"));
  EXPECT_EQ(outcome.status, 128 + SIGKILL) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE 1 has died"));
  EXPECT_TRUE(reported(outcome, "  PEs 0, 2 were waiting in nvshmem_int_wait_until, in a kernel"));
  EXPECT_TRUE(succeeded(run(kernels("within_block"))));
}

TEST_F(InKernels, WorkOnTheGpuRulesOutADeadlock) {
  EXPECT_TRUE(succeeded(run(kernels("slow_kernel"))));
}

TEST_F(InKernels, AnIdleGpuDoesNot) {
  const Outcome outcome = run(kernels("no_signal"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: deadlock: "));
}

TEST_F(InKernels, AMismatchOnAStreamHasItsCallAndNumber) {
  const Outcome outcome = run(kernels("late_mismatch"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE [0-2]: nvshmemx_int_sum_reduce_on_stream: ",
                       {"number 4 ", "100000", "100001"}));
}

TEST_F(InKernels, TheBuildFlagChecksExtentsAndAlignment) {
  for (const auto& [name, message] :
       {std::pair("past_block", "nvshmemx_int_put_block: the 108 bytes .* 8 bytes past"),
        {"after_free", "nvshmemx_int_put_block: .* freed"},
        {"misaligned", "nvshmem_int_atomic_inc: .* multiple of 4"}}) {
    const Outcome outcome = run(kernels(name));
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_TRUE(reported(outcome, std::string("sundog: PE 1: ") + message));
  }
}

TEST_F(InKernels, ACallAfterFinalizeIsExplained) {
  const Outcome outcome = run(kernels("after_finalize"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_TRUE(reported(outcome, "", {"after nvshmem_finalize"}));
}

}  // namespace
}  // namespace sundog::test
