// The program that tests NCCL on a GPU, as built for the CPU target.
#include "nccl/runs.h"

namespace sundog::test {
namespace {

void on_cpu(const NcclRun& run) { run.expect_pass({built("cpu/tests/nccl/gpu_checks")}); }

const decltype(Command::environment) kAllOnOneDevice = {{"SUNDOG_CPU_DEVICES", "1"}};

TEST(CpuNccl, RanksOnOneDevice) {
  on_cpu({2,
          {"brief", "messages", "two_streams", "graphs", "many_messages", "windows"},
          kAllOnOneDevice});
}

TEST(CpuNccl, RanksOnOneDeviceUseEachOthersBuffers) {
  ONLY_ON_ONE_NODE("they do so only within a node");
  on_cpu({3, kSharingCases, kAllOnOneDevice});
  on_cpu({2, {"many_communicators"}, kAllOnOneDevice});
}

TEST(CpuNccl, RanksOnAPartitionedDeviceLeadTheirOwnShares) {
  ONLY_ON_ONE_NODE("they do so only within a node");
  on_cpu({3,
          kSharingCases,
          {{"SUNDOG_CPU_DEVICES", "1"}, {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "33"}}});
}

TEST(CpuNccl, RanksOnOneDeviceKeepOrderAndEndCleanly) {
  on_cpu({3, kOrderCases, kAllOnOneDevice});
  on_cpu({2, kEndingCases, kAllOnOneDevice});
  on_cpu({2, {"counts_differ", "calls_differ", "abort_order", "peer_aborts"}, kAllOnOneDevice});
}

TEST(CpuNccl, RanksThatTakeTurnsOnADevice) {
  on_cpu({3,
          {"brief", "graphs", "counts_differ"},
          {{"SUNDOG_CPU_DEVICES", "1"}, {"SUNDOG_MPS", "off"}}});
}

TEST(CpuNccl, FreedMemoryIsUnmapped) {
  on_cpu({3, {"reallocations", "death_in_reallocations"}, kAllOnOneDevice, "processes", 2});
}

TEST(CpuNccl, FreesPassThroughTheHookOfExec) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's library must be loaded first";
  NcclRun{2, {"memory_kinds"}, kAllOnOneDevice}.expect_pass(
      {built("bin/sundog"), "exec", built("cpu/tests/nccl/gpu_checks")});
}

TEST(CpuNccl, RanksOnTheirOwnDevices) {
  on_cpu({3, {"brief", "messages", "uneven_groups", "graphs"}, {{"SUNDOG_CPU_DEVICES", "3"}}});
}

TEST(CpuNccl, RaggedEnds) { on_cpu({2, {"ragged_ends"}}); }

TEST(CpuNccl, OneSidedCalls) {
  on_cpu({3, kOneSidedCases, kAllOnOneDevice});
  on_cpu({4, kOneSidedCases, {{"SUNDOG_TEST_NODES", "2"}}});
  for (const char* links : {"nvlink", "pcie", "none"}) {
    on_cpu({2, kOneSidedCases, {{"SUNDOG_CPU_DEVICES", "2"}, {"SUNDOG_CPU_LINKS", links}}});
  }
}

TEST(CpuNccl, Windows) { on_cpu({3, {"windows"}, {{"SUNDOG_CPU_DEVICES", "3"}}}); }

TEST(CpuNccl, RanksAsThreads) {
  on_cpu({2, {"brief", "messages", "registration"}, {{"SUNDOG_CPU_DEVICES", "2"}}, "threads"});
  on_cpu({2, {"shapes", "mixes"}, kAllOnOneDevice, "threads"});
}

TEST(CpuNccl, RanksOfOneThread) { on_cpu({1, {"one_thread", "signals_of_one_thread"}}); }

TEST(CpuNccl, GroupsKeepTheirOrder) { on_cpu({3, kOrderCases}); }

TEST(CpuNccl, EndsWaitOnlyForTheirOwnWork) { on_cpu({2, kEndingCases}); }

TEST(CpuNccl, GraphsWorkWithoutMixing) {
  on_cpu({2, {"graphs", "destroy_completes_calls"}, {{"NCCL_GRAPH_MIXING_SUPPORT", "0"}}});
}

TEST(CpuNccl, RandomPrograms) {
  const std::string program = built("cpu/tests/nccl/random_programs");
  expect_random_programs_pass({program}, 4, 12, kAllOnOneDevice);
  expect_random_programs_pass({program}, 3, 15, {{"SUNDOG_CPU_DEVICES", "3"}});
}

TEST(CpuNccl, AnAbortEndsWaitingKernels) {
  on_cpu({.ranks = 2, .cases = {"counts_differ", "abort_order", "peer_aborts"}});
}

}  // namespace
}  // namespace sundog::test
