// The programs that test NVSHMEM on a GPU, and the CUDA examples, as built for the CPU target.
#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

using Cases = std::vector<std::string>;
using Environment = decltype(Command::environment);

const Cases kEveryForm = {"lightly", "early_team", "scalars", "crowd", "thread",
                          "warp",    "block",      "stream",  "host",  "graph"};

Outcome expect_pass(const std::string& program, int pes, const Cases& cases,
                    const Environment& settings = {}) {
  Command command = job(pes, "cpu/tests/nvshmem/" + program, cases);
  command.environment = settings;
  Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, pes, cases));
  return outcome;
}

Outcome run_mistake(const std::string& name) {
  Outcome outcome = run(job(2, "cpu/tests/nvshmem/gpu_scenarios", {"pick_gpu", name}));
  EXPECT_EQ(count_of("passed " + name, outcome.out), 0) << outcome;
  EXPECT_EQ(outcome.status, 1) << outcome;
  return outcome;
}

// Each PE has a device of its own unless a setting says otherwise, as on a machine with many GPUs.
const Environment kOneDevice = {{"SUNDOG_CPU_DEVICES", "1"}};

TEST(CpuNvshmem, OnePe) { expect_pass("gpu_checks", 1, kEveryForm); }

TEST(CpuNvshmem, TwoPesOnTwoDevices) { expect_pass("gpu_checks", 2, kEveryForm); }

TEST(CpuNvshmem, ThreePesOnOneDevice) { expect_pass("gpu_checks", 3, kEveryForm, kOneDevice); }

TEST(CpuNvshmem, TeamsAndHeap) {
  expect_pass("gpu_checks", 2, {"teams_in_kernels", "teams_on_streams", "heap"});
}

TEST(CpuNvshmem, CallsWaitInTheirStreamsWithoutMps) {
  Environment settings = kOneDevice;
  settings["SUNDOG_MPS"] = "off";
  expect_pass("gpu_checks", 2, {"lightly", "stream", "graph"}, settings);
}

TEST(CpuNvshmem, EachAlgorithm) {
  for (const char* name : {"packets", "direct", "leader"}) {
    SCOPED_TRACE(name);
    Environment settings = kOneDevice;
    settings["SUNDOG_ALGORITHM"] = name;
    expect_pass("gpu_checks", 2, {"lightly", "warp", "stream"}, settings);
  }
}

TEST(CpuNvshmem, NoPeReadsStaleData) {
  expect_pass("gpu_ordering", 2, {"hand_offs", "chains", "scalar_sums", "uneven_offsets"},
              kOneDevice);
  ONLY_ON_ONE_NODE("sums go in rank order only within a node");
  expect_pass("gpu_ordering", 9, {"scalar_sums"});
}

TEST(CpuNvshmem, HasTheCallsThatAreMadeOfOthers) {
  expect_pass("gpu_extensions", 3, {"float_adds", "counted_puts", "maxloc"});
}

TEST(CpuNvshmem, KernelsWorkHoweverTheyAreLinkedAndLaunched) {
  expect_pass("gpu_scenarios", 2,
              {"pick_gpu", "hello", "two_units", "late_library", "collective_launch",
               "private_memory", "destroy_beside_kernel"});
}

TEST(CpuNvshmem, KernelsKnowTheirPeWithoutChoosingADevice) {
  expect_pass("gpu_scenarios", 2, {"hello"});
}

TEST(CpuNvshmem, KernelsReachAHeapThatTheHostFilled) {
  expect_pass("gpu_scenarios", 3, {"host_filled_heap"});
}

TEST(CpuNvshmem, BadPeInAKernelIsNamed) {
  EXPECT_TRUE(reported(run_mistake("bad_pe"), "sundog: PE 1: nvshmem_int_p", {"77", "; "}));
}

TEST(CpuNvshmem, MismatchInAKernelShowsBothValues) {
  EXPECT_TRUE(reported(run_mistake("counts_differ"),
                       "sundog: PE [01]: nvshmemx_int_sum_reduce_block", {"555", "777"}));
  EXPECT_TRUE(reported(run_mistake("scalar_counts_differ"),
                       "sundog: PE [01]: nvshmemx_int_sum_reduce_block", {"count", "1", "2"}));
}

TEST(CpuExample, RingHalo) {
  const Outcome outcome = run(job(3, "cpu/examples/ring_halo_cuda"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("are right", outcome.out), 3) << outcome;
}

TEST(CpuExample, Jacobi) {
  const Outcome outcome = run(job(4, "cpu/examples/jacobi_cuda", {"101", "251"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("matches", outcome.out), 1) << outcome;
}

}  // namespace
}  // namespace sundog::test
