// A job on a GPU takes seconds to start, so each of these runs many cases.
#include <gtest/gtest.h>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {
namespace {

using Cases = std::vector<std::string>;
using Environment = decltype(Command::environment);

const Cases kEveryForm = {"early_team", "scalars", "crowd", "thread", "warp",
                          "block",      "stream",  "host",  "graph"};
const Cases kTeamsAndHeap = {"teams_in_kernels", "teams_on_streams", "heap"};

class GpuApi : public GpuTest {
 protected:
  static Outcome expect_pass(const char* program, int pes, const Cases& cases,
                             const Environment& settings = {}) {
    Command command = gpu_job(pes, std::filesystem::path("tests/nvshmem") / program, cases);
    command.environment = settings;
    Outcome outcome = run(command);
    EXPECT_TRUE(passed(outcome, pes, cases));
    return outcome;
  }

  static void expect_algorithm(const char* name) {
    expect_pass("gpu_checks", 3, {"block", "stream", "graph", "large"},
                {{"SUNDOG_ALGORITHM", name}});
  }

  static Outcome run_mistake(const std::string& name) {
    Outcome outcome = run(gpu_job(2, "tests/nvshmem/gpu_scenarios", {"pick_gpu", name}));
    EXPECT_EQ(count_of("passed " + name, outcome.out), 0) << outcome;
    return outcome;
  }
};

TEST_F(GpuApi, OnePe) { expect_pass("gpu_checks", 1, kEveryForm + kTeamsAndHeap); }

TEST_F(GpuApi, TwoPes) { expect_pass("gpu_checks", 2, kEveryForm + kTeamsAndHeap); }

TEST_F(GpuApi, FourPes) {
  expect_pass("gpu_checks", 4, kEveryForm + kTeamsAndHeap + Cases{"large"});
}

TEST_F(GpuApi, SevenPes) { expect_pass("gpu_checks", 7, kEveryForm + kTeamsAndHeap); }

TEST_F(GpuApi, TwoPesWithoutMps) {
  expect_pass("gpu_checks", 2, Cases{"lightly"} + kEveryForm + Cases{"large"},
              {{"SUNDOG_MPS", "off"}});
}

TEST_F(GpuApi, AsIfOnSeveralGpus) {
  expect_pass("gpu_checks", 4, kEveryForm + Cases{"teams_on_streams", "large"},
              {{"SUNDOG_FORCE_MULTI_GPU", "1"}});
}

TEST_F(GpuApi, OnPretendNodes) {
  for (const auto& [pes, nodes] : {std::pair(4, "2"), {5, "3"}}) {
    const Cases cases = Cases{"lightly"} + kEveryForm + kTeamsAndHeap;
    Command command = gpu_job(pes, "tests/nvshmem/gpu_checks", cases);
    command.words.insert(command.words.begin() + 2, {"--nodes", nodes});
    command.environment["SUNDOG_TEST_NODES"] = nodes;
    EXPECT_TRUE(passed(run(command), pes, cases));
  }
}

TEST_F(GpuApi, Extensions) {
  const Cases cases = {"float_adds", "counted_puts", "maxloc", "warpgroups"};
  expect_pass("gpu_extensions", 3, cases);
  expect_pass("gpu_extensions", 3, cases, {{"SUNDOG_FORCE_MULTI_GPU", "1"}, {"SUNDOG_P2P", "off"}});
}

TEST_F(GpuApi, WithoutPeerToPeer) {
  expect_pass("gpu_checks", 3, Cases{"lightly"} + kEveryForm,
              {{"SUNDOG_FORCE_MULTI_GPU", "1"}, {"SUNDOG_P2P", "off"}});
}

// On x86 a GPU has no native atomics on host memory, so there each PE carries out its own heap's.
// A grid that is larger than the GPU must stay in its half, or the other PE would have no room at
// all.
TEST_F(GpuApi, AtomicsReachAFullGpu) {
  for (Environment settings : {Environment{{"SUNDOG_P2P", "off"}}, {{"SUNDOG_HEAP", "host"}}}) {
    settings["SUNDOG_FORCE_MULTI_GPU"] = "1";
    expect_pass("gpu_scenarios", 2, {"pick_gpu", "collective_launch", "full_grid"}, settings);
    settings["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = "45";
    expect_pass("gpu_scenarios", 2, {"pick_gpu", "crowded_atomics"}, settings);
  }
}

TEST_F(GpuApi, NoPeReadsStaleData) {
  const Cases cases = {"hand_offs", "chains", "scalar_sums", "uneven_offsets"};
  expect_pass("gpu_ordering", 2, cases);
  expect_pass("gpu_ordering", 5, cases);
  expect_pass("gpu_ordering", 11, {"scalar_sums"});
  expect_pass("gpu_ordering", 3, cases, {{"SUNDOG_FORCE_MULTI_GPU", "1"}});
}

TEST_F(GpuApi, Packets) { expect_algorithm("packets"); }

TEST_F(GpuApi, Direct) { expect_algorithm("direct"); }

TEST_F(GpuApi, Leader) { expect_algorithm("leader"); }

TEST_F(GpuApi, ExhaustedHeapGivesNullAndRecovers) {
  const Outcome outcome = expect_pass("gpu_checks", 2, {"exhaustion", "crowd"});
  EXPECT_TRUE(reported(outcome, "sundog: PE [01]: nvshmem_malloc: ", {"GiB", "; "}));
}

TEST_F(GpuApi, KernelsWorkHoweverTheyAreLinkedAndLaunched) {
  expect_pass("gpu_scenarios", 4,
              {"pick_gpu", "hello", "two_units", "late_library", "collective_launch",
               "private_memory", "destroy_beside_kernel"});
}

TEST_F(GpuApi, KernelsReachAHeapThatTheHostFilled) {
  const Outcome outcome = expect_pass("gpu_scenarios", 3, {"host_filled_heap"});
  EXPECT_TRUE(reported(outcome, "sundog: ", {"SUNDOG_HEAP=host", "otherwise call cudaSetDevice"}));
}

TEST_F(GpuApi, BadPeInAKernelIsNamed) {
  const Outcome outcome = run_mistake("bad_pe");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE 1: nvshmem_int_p", {"77", "; "}));
}

TEST_F(GpuApi, MismatchInAKernelShowsBothValues) {
  const Outcome outcome = run_mistake("counts_differ");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE [01]: nvshmemx_int_sum_reduce_block", {"555", "777"}));
  EXPECT_TRUE(reported(run_mistake("scalar_counts_differ"),
                       "sundog: PE [01]: nvshmemx_int_sum_reduce_block", {"count", "1", "2"}));
}

TEST_F(GpuApi, HostAccessToAGpuHeapIsExplained) {
  const Outcome outcome = run_mistake("host_access");
  EXPECT_NE(outcome.status, 0) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE 1: ", {"GPU", "; "}));
}

}  // namespace
}  // namespace sundog::test
