// Five PEs on three pretend nodes: the nodes differ in size, and their number is no power of two.
#include "nccl/runs.h"

namespace sundog::test {
namespace {

using Cases = std::vector<std::string>;
using Environment = decltype(Command::environment);

class FiveOnThree : public testing::Test {
 protected:
  static Command spread(const char* program, const Cases& arguments, Environment settings = {}) {
    Command command{{built("bin/sundog"), "run", "-n", "5", "--nodes", "3", built(program)}};
    command.words.insert(command.words.end(), arguments.begin(), arguments.end());
    command.environment = with_nodes(std::move(settings));
    return command;
  }

  static Environment with_nodes(Environment settings = {}) {
    settings["SUNDOG_TEST_NODES"] = "3";
    settings.emplace("CUDA_VISIBLE_DEVICES", "");
    return settings;
  }

  static void expect_pass(const char* program, const Cases& cases, Environment settings = {}) {
    const Outcome outcome = run(spread(program, cases, std::move(settings)));
    EXPECT_TRUE(passed(outcome, 5, cases));
    EXPECT_EQ(outcome.err, "");
  }
};

TEST_F(FiveOnThree, Nvshmem) {
  expect_pass("tests/nvshmem/host_checks",
              {"pointers", "private_buffers", "mixes", "heap", "teams"});
}

TEST_F(FiveOnThree, OpenShmem) {
  expect_pass("tests/shmem/checks",
              {"queries", "pointers", "heap", "teams", "contexts", "transfers", "atomics", "waits",
               "collectives", "active_sets", "locks"});
}

TEST_F(FiveOnThree, Nccl) {
  NcclRun{5, {"shapes", "mixes", "messages", "nested_groups", "splits", "shrinks"}, with_nodes()}
      .expect_pass({built("tests/nccl/checks")});
}

TEST(SumsAcrossNodes, DoNotDependOnSize) {
  for (const auto& [ranks, nodes] : {std::pair(4, "2"), {5, "3"}, {4, "4"}, {7, "6"}}) {
    NcclRun{
        ranks, {"sums_of_any_size"}, {{"SUNDOG_TEST_NODES", nodes}, {"CUDA_VISIBLE_DEVICES", ""}}}
        .expect_pass({built("tests/nccl/checks")});
  }
}

// Each round ends with a send on a new connection, and at once a destroy.
TEST_F(FiveOnThree, NoGoodbyeOvertakesAMessage) {
  for (int run = 0; run < 4; run++) {
    NcclRun{5, {"configs"}, with_nodes()}.expect_pass({built("tests/nccl/checks")});
  }
}

TEST_F(FiveOnThree, NcclSaysHowACallCrossed) {
  const Outcome outcome = NcclRun{5, {"brief"}, with_nodes({{"NCCL_DEBUG", "INFO"}})}.expect_pass(
      {built("tests/nccl/checks")});
  EXPECT_TRUE(reported(outcome, "sundog: rank 0: ncclAllGather", {"by tree", "several nodes"}));
  EXPECT_TRUE(reported(outcome, "sundog: rank 0: ncclAllReduce", {"by direct", "several nodes"}));
}

TEST_F(FiveOnThree, Kernels) {
  Cases cases = {"lightly", "crowd", "stream"};
  if (!is_sanitized()) cases.insert(cases.end(), {"block", "graph"});  // they would take a minute
  expect_pass("cpu/tests/nvshmem/gpu_checks", cases, {{"CUDA_VISIBLE_DEVICES", std::nullopt}});
}

TEST_F(FiveOnThree, NcclKernels) {
  NcclRun{5, {"brief", "messages", "graphs"}, {{"SUNDOG_TEST_NODES", "3"}}}.expect_pass(
      {built("cpu/tests/nccl/gpu_checks")});
}

// With a device each, a channel has a block of its own. On one device they all share one.
TEST(ProxyChannels, GiveTheSameResultsAndEndCleanly) {
  Environment settings = {{"SUNDOG_TEST_NODES", "2"}, {"SUNDOG_PROXY_THREADS", "3"}};
  const std::vector<std::string> program = {built("cpu/tests/nccl/gpu_checks")};
  for (const char* devices : {"1", "3"}) {
    settings["SUNDOG_CPU_DEVICES"] = devices;
    NcclRun{3, {"long_calls", "counts_differ", "peer_aborts"}, settings}.expect_pass(program);
  }
  NcclRun{2, kEndingCases, settings}.expect_pass(program);
  NcclRun{.ranks = 3, .cases = {"long_calls", "peer_death"}, .settings = settings, .survivors = 2}
      .expect_pass(program);
  settings["SUNDOG_TEST_NODES"] = "1";
  settings["SUNDOG_CPU_LINKS"] = "none";
  NcclRun{3, {"long_calls"}, settings}.expect_pass(program);
}

TEST_F(FiveOnThree, NcclGroupsKeepTheirOrder) {
  NcclRun{5, kOrderCases, with_nodes()}.expect_pass({built("tests/nccl/checks")});
}

TEST_F(FiveOnThree, NcclKernelsKeepTheirOrderAndEnd) {
  const Environment nodes = {{"SUNDOG_TEST_NODES", "2"}};
  NcclRun{3, kOrderCases, nodes}.expect_pass({built("cpu/tests/nccl/gpu_checks")});
  NcclRun{2, kEndingCases, nodes}.expect_pass({built("cpu/tests/nccl/gpu_checks")});
  expect_random_programs_pass({built("cpu/tests/nccl/random_programs")}, 3, 5, nodes);
}

TEST_F(FiveOnThree, RandomMix) {
  const Outcome outcome = run(spread("tests/stress/mix", {"--seed", "5", "--steps", "150"}));
  EXPECT_TRUE(passed(outcome, 5, {"150 steps"}));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(FiveOnThree, ABusyTargetAnswersAndLosesNoUpdate) {
  expect_pass("tests/nodes/probe", {"busy_target"});
}

TEST_F(FiveOnThree, AnIdleNetworkSleeps) { expect_pass("tests/nodes/probe", {"idle"}); }

TEST_F(FiveOnThree, WithoutEncryption) {
  expect_pass("tests/shmem/checks", {"transfers", "atomics", "random_collectives"},
              {{"SUNDOG_ENCRYPT", "off"}});
}

TEST_F(FiveOnThree, TcpLoadsNoUcx) { expect_pass("tests/nodes/probe", {"no_ucx"}); }

TEST_F(FiveOnThree, SmallPutsArriveWhileTheirSenderComputes) {
  expect_pass("tests/nodes/probe", {"burst"});
}

TEST_F(FiveOnThree, AMissingOpenSslIsNamed) {
  const TemporaryFolder folder;
  folder.write("libssl.so.3", "no library");
  const Outcome outcome =
      run(spread("tests/nodes/probe", {"idle"}, {{"LD_LIBRARY_PATH", folder.path()}}));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(
      reported(outcome, "sundog: ", {"OpenSSL cannot be loaded on .*node [12]", "libssl3"}));
}

TEST(OneNode, LoadsNoUcx) {
  ONLY_ON_ONE_NODE("it is about that");
  EXPECT_TRUE(passed(run(job(3, "tests/nodes/probe", {"no_ucx"})), 3, {"no_ucx"}));
}

using WithoutPeerToPeer = FiveOnThree;

// Two of the three PEs share a device, and so still map each other.
TEST_F(WithoutPeerToPeer, KernelsTalkThroughTheHost) {
  const Cases cases{"lightly", "crowd", "warp", "stream"};
  Command command = job(3, "cpu/tests/nvshmem/gpu_checks", cases);
  command.environment = {{"SUNDOG_P2P", "off"}, {"SUNDOG_CPU_DEVICES", "2"}};
  EXPECT_TRUE(passed(run(command), 3, cases));
}

TEST_F(WithoutPeerToPeer, SoDoNcclsAndTheLogSaysWhy) {
  ONLY_ON_ONE_NODE("the reason would be another");
  const Outcome outcome =
      NcclRun{3,
              {"brief", "messages"},
              {{"SUNDOG_P2P", "off"}, {"SUNDOG_CPU_DEVICES", "2"}, {"NCCL_DEBUG", "INFO"}}}
          .expect_pass({built("cpu/tests/nccl/gpu_checks")});
  EXPECT_TRUE(reported(outcome, "sundog: rank 0: ncclAllReduce", {"two levels", "peer-to-peer"}));
}

}  // namespace
}  // namespace sundog::test
