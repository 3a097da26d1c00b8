// Kinds of failure that users of other libraries have reported, where a test needs OpenSHMEM or a
// bare machine. NVSHMEM's are in tests/conformance, and NCCL's in tests/nccl.
#include "stress/isolation.h"
#include "tools/support.h"

namespace sundog::test {
namespace {

Outcome run_fault(int pes, const std::string& name) {
  Command command = job(pes, "tests/stress/faults", {name});
  command.environment["CUDA_VISIBLE_DEVICES"] = "";
  // glibc never runs the main thread's thread_local destructors after its pthread_exit, and their
  // list then looks leaked.
  if (name == "main_thread_exits") command.environment["LSAN_OPTIONS"] = "detect_leaks=0";
  return run(command);
}

void expect_quiet(const Outcome& outcome, int pes, const std::string& name) {
  EXPECT_TRUE(passed(outcome, pes, {name}));
  EXPECT_EQ(outcome.err, "");
}

class BareMachine : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto refusal = isolate()) GTEST_SKIP() << *refusal;
  }
};

TEST_F(BareMachine, NeedsNoNetworkAndNoSettings) {
  Command command = job(3, "tests/stress/mix", {"--steps", "100"});
  command.words = Words{"env", "-i"} + command.words;
  EXPECT_TRUE(passed(run(command), 3, {"100 steps"}));
}

TEST_F(BareMachine, HeapsOutgrowASmallDevShm) {
  const Words before = files_and_sockets();
  ASSERT_EQ(std::filesystem::space("/dev/shm").capacity, 64 << 20);
  expect_quiet(run_fault(3, "large_heaps"), 3, "large_heaps");
  EXPECT_EQ(files_and_sockets(), before);
}

TEST(LauncherMismatch, NeitherShmemFaceRunsAlone) {
  for (const Words& program : {Words{built("tests/stress/faults"), "finalize"},
                               Words{built("tests/conformance/faults"), "plain"}}) {
    const Outcome outcome = run(plain(program, {{"OMPI_COMM_WORLD_SIZE", "4"}}));
    EXPECT_TRUE(failed(outcome, 1, "announces 4 ranks"));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(FlakyStart, OneAbsentPeAmong32IsNamed) {
  const TemporaryFolder folder;
  Command command = job(32, "tests/stress/faults", {"pe_2_stays_out"});
  command.environment = {{"SUNDOG_START_TIMEOUT", "2"}, {"TALLY", folder.path() / "tally"}};
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: ", {"PEs? 2[ ,]", "SUNDOG_START_TIMEOUT"}));
}

TEST(ShmemMismatch, StopsEveryPeAndShowsBothValues) {
  const std::map<std::string, Words> cases{
      {"counts_differ", {"count", "409598", "409600"}},
      {"one_count_is_zero", {"count", " 0 on", " 1 on"}},
      {"roots_differ", {"root", " 3 on", " 1 on"}},
      {"operations_differ", {"operation", "max on", "sum on"}},
      {"types_differ", {"type", "float on", "int"}},
      {"calls_differ", {"call", "broadcast on", "reduce on"}},
  };
  for (const auto& [name, details] : cases) {
    const Outcome outcome = run_fault(4, name);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_EQ(outcome.out, "") << outcome;
    EXPECT_TRUE(reported(outcome, "sundog: ", details));
  }
}

TEST(ShmemSums, HaveOneValueWhateverTheSize) {
  ONLY_ON_ONE_NODE("sums go in rank order only within a node");
  expect_quiet(run_fault(4, "unstable_sums"), 4, "unstable_sums");
}

TEST(StandardDescriptors, MayBeClosed) {
  expect_quiet(run_fault(3, "closed_descriptors"), 3, "closed_descriptors");
}

TEST(MainThread, MayExitBeforeTheOthers) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer's own thread keeps such a process alive";
#endif
  expect_quiet(run_fault(3, "main_thread_exits"), 3, "main_thread_exits");
}

TEST(ShmemAndNcclExit, IsCleanAlsoFromAHandler) {
  for (const int pes : {1, 16}) {
    for (const char* name : {"finalize", "finalize_at_exit"}) {
      expect_quiet(run_fault(pes, name), pes, name);
    }
  }
}

}  // namespace
}  // namespace sundog::test
