// NCCL on GPU buffers and streams. A run takes seconds to start, so each has many cases.
#include "runs.h"

namespace sundog::test {
namespace {

class NcclGpu : public GpuTest {
 protected:
  // `sundog exec` looks after MPS.
  static Outcome on_gpu(const NcclRun& run, const char* program = "tests/nccl/gpu_checks") {
    return run.expect_pass({built("bin/sundog"), "exec", built(program)});
  }
};

TEST_F(NcclGpu, OneRank) { on_gpu({1, {"shapes", "arithmetic", "messages", "graphs"}}); }

TEST_F(NcclGpu, TwoRanks) {
  on_gpu({2,
          {"shapes", "mixes", "messages", "uneven_groups", "graphs", "registration", "queries",
           "float8_sums", "ragged_ends", "huge_count"}});
}

TEST_F(NcclGpu, FourRanks) {
  on_gpu({4,
          {"shapes", "arithmetic", "mixes", "messages", "two_streams", "nested_groups",
           "two_communicators", "graphs", "stable_sums", "windows"}});
}

TEST_F(NcclGpu, OneSidedCalls) {
  on_gpu({3, kOneSidedCases});
  on_gpu({2, kOneSidedCases, {{"SUNDOG_FORCE_MULTI_GPU", "1"}}});
  on_gpu({4, kOneSidedCases, {{"SUNDOG_TEST_NODES", "2"}}});
}

// With one hardware queue, whatever follows a wait is in the way of a later signal.
TEST_F(NcclGpu, OneSidedCallsOfOneContext) {
  on_gpu({1, {"signals_of_one_thread"}, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}});
  on_gpu({3, {"puts"}, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}, "threads"});
}

// One rank's grid would fill the GPU.
TEST_F(NcclGpu, DeviceApi) {
  const Outcome outcome =
      run({{built("bin/sundog"), "exec", "--gpus=3", built("tests/nccl/device_api"), "6000"}});
  EXPECT_EQ(outcome.out, "right on 3 ranks\n") << outcome;
  EXPECT_EQ(count_of("barriers", outcome.err), 0);
}

// A launcher's count of ranks keeps the GPU from being partitioned.
void expect_large_grids(const std::string& mode, int ranks, int launchers_count) {
  const std::string count = std::to_string(ranks);
  const Outcome outcome = run(
      {{built("bin/sundog"), "exec", "--gpus", count, built("tests/nccl/large_grids"), mode, count},
       {{"LOCAL_WORLD_SIZE", std::to_string(launchers_count)}}});
  EXPECT_EQ(count_of("right on rank", outcome.out), ranks) << outcome;
  EXPECT_EQ(count_of("third launch", outcome.out), ranks) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(NcclGpu, DeviceApiInGreenContexts) {
  expect_large_grids("processes", 3, 3);
  expect_large_grids("processes", 20, 1);  // too many for partitions
}

TEST_F(NcclGpu, DeviceApiInPartitions) { expect_large_grids("threads", 3, 1); }

TEST_F(NcclGpu, DeviceApiOnSecondDevices) {
  for (const int ranks : {3, 8}) {
    for (const char* mode : {"threads", "mixed"}) expect_large_grids(mode, ranks, ranks);
  }
}

TEST_F(NcclGpu, DeviceApiKernelsOfTwoFilesFromOneThread) {
  for (const std::string loading : {"attributes", "small_grids", "eager"}) {
    const Outcome outcome = run(
        {{built("bin/sundog"), "exec", "--gpus=4", built("tests/nccl/preloaded_grids"), loading},
         {{"CUDA_MODULE_LOADING", loading == "eager" ? "EAGER" : "LAZY"}}});
    EXPECT_EQ(count_of("4 arrived, 0 gave up", outcome.out), 2) << loading << outcome;
  }
}

TEST_F(NcclGpu, DeviceApiWarnsWhereRanksShareADevice) {
  EXPECT_TRUE(reported(on_gpu({3, {"device_queries"}}),
                       "sundog: a device communicator has 100 barriers", {"--gpus"}));
}

TEST_F(NcclGpu, SevenRanks) {
  on_gpu({7, {"shapes", "ragged_ends", "mixes", "messages", "uneven_groups"}});
}

TEST_F(NcclGpu, RanksUseEachOthersBuffers) {
  on_gpu({4, kSharingCases});
  on_gpu({8, {"many_communicators"}});
  on_gpu({2, {"memory_kinds", "work_behind_a_wait"}, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}});
  on_gpu({3, {"memory_kinds", "late_ranks"}, {{"SUNDOG_MPS", "off"}}});
}

// Each rank then leads its own shares of a long call, unless it has waited too long for the others.
TEST_F(NcclGpu, OnAPartitionedGpu) {
  on_gpu({3, kSharingCases, {{"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "33"}}});
  on_gpu({8,
          {"shapes", "ragged_ends", "sends_before_receives", "many_communicators",
           "crossed_communicators"},
          {{"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "12"}}});
}

// It measures the GPU's free memory, so nothing else may run there.
TEST_F(NcclGpu, FreedMemoryReturns) {
  on_gpu({.ranks = 3, .cases = {"reallocations", "death_in_reallocations"}, .survivors = 2});
}

TEST_F(NcclGpu, AsIfOnSeveralGpus) {
  on_gpu({3,
          {"shapes", "arithmetic", "mixes", "messages", "many_messages", "uneven_groups", "graphs",
           "windows"},
          {{"SUNDOG_FORCE_MULTI_GPU", "1"}}});
}

TEST_F(NcclGpu, HonoursALimitOnBlocks) {
  const Outcome outcome =
      on_gpu({2,
              {"shapes", "messages"},
              {{"SUNDOG_FORCE_MULTI_GPU", "1"}, {"NCCL_MAX_CTAS", "3"}, {"NCCL_DEBUG", "INFO"}}});
  EXPECT_TRUE(reported(outcome, "sundog: a call on a stream", {"up to 3 blocks"}));
}

TEST_F(NcclGpu, OnPretendNodes) {
  on_gpu({4,
          {"shapes", "long_calls", "arithmetic", "messages", "graphs", "windows"},
          {{"SUNDOG_TEST_NODES", "2"}}});
  on_gpu({5, {"mixes", "messages", "splits", "counts_differ"}, {{"SUNDOG_TEST_NODES", "3"}}});
}

TEST_F(NcclGpu, WithoutPeerToPeer) {
  on_gpu({3,
          {"mixes", "long_calls", "messages", "graphs"},
          {{"SUNDOG_FORCE_MULTI_GPU", "1"}, {"SUNDOG_P2P", "off"}}});
}

TEST_F(NcclGpu, WithoutMps) {
  on_gpu({2,
          {"brief", "two_streams", "graphs", "abort_order", "peer_aborts"},
          {{"SUNDOG_MPS", "off"}}});
}

TEST_F(NcclGpu, EachAlgorithm) {
  for (const auto& [name, ranks] :
       {std::pair("ring", 3), {"tree", 4}, {"packets", 2}, {"staged", 3}}) {
    const char* setting = name[0] == 'r' || name[0] == 't' ? "NCCL_ALGO" : "SUNDOG_ALGORITHM";
    const Outcome outcome =
        on_gpu({ranks, {"shapes", "mixes", "graphs"}, {{setting, name}, {"NCCL_DEBUG", "INFO"}}});
    EXPECT_TRUE(reported(outcome, "sundog: rank 0: ncclAllReduce", {std::string("by ") + name}));
  }
}

TEST_F(NcclGpu, GroupsKeepTheirOrder) {
  on_gpu({3, kOrderCases});
  on_gpu({3, kOrderCases, {{"SUNDOG_TEST_NODES", "2"}}});
  on_gpu({2, kOrderCases, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}});
}

TEST_F(NcclGpu, EndsWaitOnlyForTheirOwnWork) {
  on_gpu({2, kEndingCases});
  on_gpu({2, kEndingCases, {{"SUNDOG_TEST_NODES", "2"}}});
}

TEST_F(NcclGpu, GraphsWorkWithoutMixing) {
  on_gpu({2, {"graphs", "destroy_completes_calls"}, {{"NCCL_GRAPH_MIXING_SUPPORT", "0"}}});
}

TEST_F(NcclGpu, RandomPrograms) {
  const std::vector<std::string> words{built("bin/sundog"), "exec",
                                       built("tests/nccl/random_programs")};
  expect_random_programs_pass(words, 8, 300);
  expect_random_programs_pass(words, 8, 20, {{"SUNDOG_MPS", "off"}});
  expect_random_programs_pass(words, 3, 50, {{"SUNDOG_TEST_NODES", "2"}});
}

// With one hardware queue, a thread's later work is sure to be in the way of a late peer's call.
TEST_F(NcclGpu, RanksAsThreads) {
  const std::vector<std::string> cases{"brief", "mixes", "messages", "two_streams", "graphs"};
  on_gpu({2, cases, {}, "threads"});
  on_gpu({3, cases, {{"CUDA_DEVICE_MAX_CONNECTIONS", "1"}}, "threads"});
}

TEST_F(NcclGpu, RanksOfOneThread) { on_gpu({1, {"one_thread"}}); }
TEST_F(NcclGpu, HostBuffersBesideAGpu) { on_gpu({2, {"mixes", "messages"}}, "tests/nccl/checks"); }

// It too measures the free memory.
TEST_F(NcclGpu, Communicators) {
  on_gpu({3, {"configs", "non_blocking", "scalable", "splits", "shrinks", "revocation", "cycles"}});
}

TEST_F(NcclGpu, Faults) {
  on_gpu({.ranks = 2,
          .cases = {"bad_calls", "bad_communicators", "counts_differ", "calls_differ",
                    "abort_order", "peer_aborts", "peer_left"},
          .survivors = 1});
}

TEST_F(NcclGpu, APeerDies) { on_gpu({.ranks = 3, .cases = {"peer_death"}, .survivors = 2}); }

}  // namespace
}  // namespace sundog::test
