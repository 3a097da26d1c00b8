// The probe and real programs, as processes under each launcher that is installed.

#include <gtest/gtest.h>

#include <filesystem>

#include "bootstrap/node.h"
#include "bootstrap/support.h"
#include "support/jobs.h"
#include "support/words.h"

namespace sundog::bootstrap {
namespace {

using test::lines_of;
using test::Words;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAreArray;
using test::operator+;  // NOLINT(misc-unused-using-decls)
using Variables = std::map<std::string, std::string>;

constexpr int kSlurmUnavailable = 77;
const std::string kProbe = test::built("tests/boot_probe");
const std::string kMpichProbe = test::built("tests/boot_probe_mpich");
const std::string kOpenMpiProbe = test::built("tests/boot_probe_ompi");
const std::string kHello = test::built("examples/hello");
const std::string kWithSlurm = test::built("tests/with_slurm.sh");

// What the probes print when `size` of them meet.
Words met(int size, std::string_view protocol) {
  Words lines(size);
  for (int pe = 0; pe < size; pe++)
    lines[pe] = fmt::format("PE {} of {} by {}", pe, size, protocol);
  return lines;
}

// What hello and beside_mpi print.
Words hellos(int size) {
  Words lines(size);
  for (int pe = 0; pe < size; pe++) lines[pe] = fmt::format("PE {} of {}", pe, size);
  return lines;
}

test::Command command_of(const Words& words, const Variables& variables) {
  test::Command command = unlaunched(words);
  const Variables common{
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      // Keeps both MPIs off the network.
      {"OMPI_MCA_oob_tcp_if_include", "lo"},
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self,vader"},
      {"UCX_TLS", "self,sm"},
      {"SUNDOG_MPS", "off"},
      // MPI and PMIx leak, and synchronise in ways that the thread sanitizer cannot see.
      {"LSAN_OPTIONS", "detect_leaks=0"},
      {"TSAN_OPTIONS", "report_bugs=0"},
  };
  for (const auto& [name, value] : common) command.environment[name] = value;
  for (const auto& [name, value] : variables) command.environment[name] = value;
  return command;
}

test::Outcome run(const Words& words, const Variables& variables = {}) {
  return test::run(command_of(words, variables));
}

void expect_success(const test::Outcome& outcome, const Words& lines) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), UnorderedElementsAreArray(lines)) << outcome;
}

void expect_refusal(const test::Outcome& outcome, const std::string& message) {
  EXPECT_NE(outcome.status, 0) << outcome;
  EXPECT_FALSE(outcome.timed_out) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(message)) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr(" of 1 "))) << outcome;
}

// All output of a job whose dawdling PEs go on once it has said something. It must then succeed.
std::string run_stalled(const Words& words) {
  const test::TemporaryFolder folder;
  test::Process job(command_of(Words{"sh", "-c", R"(exec "$@" 2>&1)", "sh"} + words,
                               {{"SUNDOG_STALL_TIME", "0.2"}, {"GO_AHEAD", folder.path() / "go"}}));
  job.await_lines(1);
  folder.write("go", "");
  const test::Outcome outcome = job.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

struct Launch {
  std::string name;
  Words words;  // to be followed by the number of PEs and the program
  std::string protocol;
  std::string own_mpi;      // the probe built with an MPI that works under it
  std::string foreign_mpi;  // and with one that does not

  Words operator()(int pes) const { return words + Words{std::to_string(pes)}; }

  bool available() const {
    if (protocol == "PMIx" && !SUNDOG_HAS_PMIX) return false;
    return run({"sh", "-c", "command -v \"$0\"", words[0]}).status == 0;
  }
};

const Launch kSundogRun{
    "SundogRun", {test::built("bin/sundog"), "run", "-n"}, "PMI-1", kMpichProbe, kOpenMpiProbe};
const Launch kHydra{"Hydra", {"mpirun.mpich", "-n"}, "PMI-1", kMpichProbe, kOpenMpiProbe};
const Launch kOpenMpi{
    "OpenMpi", {"mpirun.openmpi", "--oversubscribe", "-n"}, "PMIx", kOpenMpiProbe, kMpichProbe};
const auto kLaunches = testing::Values(kSundogRun, kHydra, kOpenMpi);

std::ostream& operator<<(std::ostream& stream, const Launch& launch) {
  return stream << launch.name;
}

TEST(NoLauncher, IsAJobOfOne) {
  expect_success(run({kProbe, "meet", "meet", "fork", "exec"}), Words(4, met(1, "none")[0]));
}

TEST(NoLauncher, AnAllocationOrALoneRankIsAJobOfOne) {
  for (const Variables& variables : std::vector<Variables>{
           {{"SLURM_NTASKS", "4"}},
           {{"SLURM_NTASKS", "4"}, {"SLURM_STEP_ID", "4294967290"}},
           {{"SLURM_NTASKS", "4"}, {"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "1"}},
           {{"WORLD_SIZE", "4"}},
           {{"WORLD_SIZE", "1"}, {"RANK", "0"}},
       }) {
    expect_success(run({kProbe, "meet"}, variables), met(1, "none"));
  }
}

TEST(NoLauncher, RanksWithoutAProtocolAreRefused) {
  const std::vector<std::pair<Variables, std::string>> cases{
      {{{"SLURM_NTASKS", "4"}, {"SLURM_STEP_ID", "0"}}, "give srun --mpi=pmix"},
      {{{"OMPI_COMM_WORLD_SIZE", "4"}}, "Open MPI's mpirun announces 4 ranks"},
      {{{"PMI_SIZE", "4"}}, "(PMI_SIZE=4)"},
      {{{"PMI_SIZE", "4"}, {"PMI_RANK", "0"}, {"PMI_FD", "1"}}, "closes the socket PMI_FD"},
      {{{"PMI_PORT", "localhost:0"}, {"MPI_LOCALNRANKS", "4"}}, "-pmi-port"},
      {{{"WORLD_SIZE", "4"}, {"RANK", "0"}}, "torchrun announces 4 ranks"},
      {{{"PMI_SIZE", "four"}}, "PMI_SIZE=\"four\" is not a number"},
      {{{"PMIX_NAMESPACE", "job"}, {"PMIX_RANK", "0"}}, "PMIx"},
  };
  for (const auto& [variables, message] : cases) {
    expect_refusal(run({kProbe, "meet"}, variables), message);
  }
}

TEST(NoLauncher, AUniqueIdOpensAPortUnlessOneNodeIsAnnounced) {
  const std::vector<std::pair<Variables, std::string>> cases{
      {{}, "ports: 1"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "4"}, {"LOCAL_WORLD_SIZE", "4"}}, "ports: 0"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "4"}, {"LOCAL_WORLD_SIZE", "2"}}, "ports: 1"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "1"}, {"LOCAL_WORLD_SIZE", "1"}}, "ports: 1"},
      {{{"SLURM_STEP_ID", "0"}, {"SLURM_NTASKS", "4"}, {"SLURM_STEP_NUM_NODES", "1"}}, "ports: 0"},
      {{{"SLURM_STEP_ID", "0"}, {"SLURM_NTASKS", "4"}, {"SLURM_STEP_NUM_NODES", "2"}}, "ports: 1"},
      {{{"PMI_SIZE", "4"}}, "ports: 1"},
  };
  for (const auto& [variables, ports] : cases) {
    expect_success(run({kProbe, "make_id", "ports"}, variables), {ports});
  }
}

TEST(SundogExec, GivesRanksPretendNodes) {
  if (test::is_sanitized())
    GTEST_SKIP() << "a sanitized library cannot be preloaded into a launcher";
  const Words on_two{kSundogRun.words[0], "exec", "--nodes", "2"};
  const auto node_of = [&](const char* rank, const char* size) {
    return run(on_two + Words{kProbe, "node"}, {{"LOCAL_RANK", rank}, {"LOCAL_WORLD_SIZE", size}});
  };
  EXPECT_THAT(node_of("2", "5").out, HasSubstr("/node 0"));
  EXPECT_THAT(node_of("3", "5").out, HasSubstr("/node 1"));
  expect_refusal(node_of("0", "1"), "use fewer --nodes");
  expect_refusal(run(on_two + Words{kProbe, "node"}), "cannot tell which rank");

  for (const Launch& launch : {kHydra, kOpenMpi}) {
    if (!launch.available()) continue;
    expect_success(run(on_two + launch(3) + Words{kHello}), hellos(3));
    const test::Outcome outcome = run(on_two + launch(3) + Words{kProbe, "node"});
    EXPECT_THAT(lines_of(outcome.out), Contains(HasSubstr("/node 0")).Times(2)) << outcome;
  }
}

TEST(NoLauncher, ACommunicatorNeedsMpi) {
  expect_refusal(run({kProbe, "meet_in_mpi_world"}), "MPI is not running");
}

class Launched : public testing::TestWithParam<Launch> {
 protected:
  void SetUp() override {
    if (!launch_.available()) GTEST_SKIP() << launch_ << " is absent";
  }

  const Launch& launch_ = GetParam();
};

INSTANTIATE_TEST_SUITE_P(, Launched, kLaunches, testing::PrintToStringParamName());

TEST_P(Launched, PesMeet) {
  for (const int pes : {1, 2, 7}) {
    expect_success(run(launch_(pes) + Words{kProbe, "meet"}), met(pes, launch_.protocol));
  }
}

TEST_P(Launched, AJobOnOneNodeOpensNoPort) {
  expect_success(run(launch_(2) + Words{kProbe, "make_id", "count_ports_and_meet"}),
                 met(2, launch_.protocol) + Words(2, "ports: 0"));
}

TEST_P(Launched, ARealProgramRuns) { expect_success(run(launch_(4) + Words{kHello}), hellos(4)); }

TEST_P(Launched, ARealProgramRunsUnderSundogExec) {
  if (test::is_sanitized())
    GTEST_SKIP() << "a sanitized library cannot be preloaded into a launcher";
  expect_success(run(Words{kSundogRun.words[0], "exec"} + launch_(4) + Words{kHello}), hellos(4));
}

TEST_P(Launched, PesMeetAgain) {
  const Words once = met(3, launch_.protocol);
  expect_success(run(launch_(3) + Words{kProbe, "meet", "meet", "meet"}), once + once + once);
}

TEST_P(Launched, ChildrenLeaveTheConnectionAlone) {
  const test::Outcome outcome = run(launch_(2) + Words{kProbe, "meet", "1:fork", "1:exec", "meet"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), AllOf(Contains(HasSubstr("PE 1 of 2")).Times(2),
                                           Contains(HasSubstr("forked from PE 1")),
                                           Contains(HasSubstr("meant to run alone"))));
}

TEST_P(Launched, AFailingPeEndsTheJob) {
  const test::Outcome outcome = run(launch_(3) + Words{kProbe, "meet", "1:fail", "hang"});
  EXPECT_NE(outcome.status, 0) << outcome;
  EXPECT_FALSE(outcome.timed_out) << outcome;
}

TEST_P(Launched, AbsentPesAreNamed) {
  const Variables impatient{{"SUNDOG_START_TIMEOUT", "2"}};
  expect_refusal(run(launch_(5) + Words{kProbe, "2:hang", "3:hang", "meet"}, impatient),
                 "PEs 2-3 did not arrive within 2 s");
  expect_refusal(run(launch_(2) + Words{kProbe, "0:hang", "meet"}, impatient),
                 "PE 0 did not arrive");
}

TEST_P(Launched, AStallIsReportedOnceAndOutlasted) {
  for (const int late : {0, 1}) {
    const std::string output =
        run_stalled(launch_(2) + Words{kProbe, fmt::format("{}:dawdle", late), "meet"});
    const std::string notice = fmt::format(
        "the start-up is stalled: PE {} has waited 0.2 s for PE {}, which has not called init; it "
        "gives up after 300 s (SUNDOG_START_TIMEOUT)",
        1 - late, late);
    EXPECT_EQ(test::count_of(notice, output), 1) << output;
  }
}

TEST_P(Launched, TheThreadsOfAStartUpAreMarkedAsSundogs) {
  if (test::is_sanitized()) GTEST_SKIP() << "a sanitizer may have a thread of its own";
  expect_success(run(launch_(2) + Words{kProbe, "spans", "make_id", "threads", "meet"}),
                 met(2, launch_.protocol) + Words(2, "one node") + Words(2, "all marked"));
}

TEST_P(Launched, TheInnermostLauncherWins) {
  for (const Launch& outer : {kSundogRun, kHydra, kOpenMpi}) {
    // Open MPI refuses to run under itself.
    if (!outer.available() || (outer.protocol == "PMIx" && launch_.protocol == "PMIx")) continue;
    SCOPED_TRACE(outer.name);
    expect_success(run(outer(1) + launch_(3) + Words{kProbe, "meet"}), met(3, launch_.protocol));
  }
}

TEST(SundogRun, NamesAFirstPeThatLeft) {
  expect_refusal(run(kSundogRun(2) + Words{kProbe, "0:leave", "meet"}), "PE 0 ended");
}

TEST(SundogRun, NamesALaterPeThatLeft) {
  expect_refusal(run(kSundogRun(3) + Words{kProbe, "2:leave", "meet"}), "PE 2 exited while");
  expect_refusal(run(kSundogRun(3) + Words{kProbe, "meet", "1:leave", "meet"}),
                 "PE 1 exited while");
}

TEST(SundogRun, PretendNodesMeetAtOnePort) {
  const auto node = [](int number) {
    return fmt::format("{}/node {}", this_node().name(), number);
  };
  expect_success(run(kSundogRun(5) + Words{"--nodes", "3", kProbe, "node", "count_ports_and_meet"}),
                 met(5, "PMI-1") + Words{"ports: 1"} + Words(4, "ports: 0") +
                     Words{node(0), node(0), node(1), node(1), node(2)});
}

TEST(SundogRun, AnAbsentPeOfAPretendNodeIsNamed) {
  expect_refusal(run(kSundogRun(3) + Words{"--nodes", "3", kProbe, "2:hang", "meet"},
                     {{"SUNDOG_START_TIMEOUT", "2"}}),
                 "PE 2 did not arrive");
}

TEST(SundogRun, AStallOfPretendNodesNamesThePort) {
  EXPECT_THAT(
      run_stalled(kSundogRun(3) + Words{"--nodes", "2", kProbe, "1:dawdle", "2:dawdle", "meet"}),
      HasSubstr("for PEs 1-2, which have not called init or cannot reach 127.0.0.1:"));
}

TEST(SundogRun, MpichSeesThePretendNodes) {
  if (!std::filesystem::exists(kMpichProbe)) GTEST_SKIP() << "MPICH is absent";
  expect_success(
      run(kSundogRun(3) + Words{"--nodes", "2", kMpichProbe, "mpi_init", "mpi_neighbours", "spans",
                                "meet", "mpi_finalize"}),
      met(3, "MPI") + Words(3, "several nodes") + Words{"among 2", "among 2", "among 1"});
}

class BesideMpi : public Launched {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(launch_.own_mpi)) GTEST_SKIP() << "its MPI is absent";
    Launched::SetUp();
  }

  test::Outcome run_three(const Words& steps, const Variables& variables = {}) const {
    return run(launch_(3) + Words{launch_.own_mpi} + steps, variables);
  }

  const Words sums_ = Words(3, "MPI counts 3");
};

INSTANTIATE_TEST_SUITE_P(, BesideMpi, kLaunches, testing::PrintToStringParamName());

TEST_P(BesideMpi, ARealProgramStartsInEachOrder) {
  const test::TemporaryFolder folder;
  const std::string program = folder.path() / "beside_mpi";
  const char* compiler = launch_.own_mpi == kMpichProbe ? "mpicc.mpich" : "mpicc.openmpi";
  const test::Outcome build =
      run({kSundogRun.words[0], "cc", test::built("tests/beside_mpi.c"), "-o", program},
          {{"SUNDOG_CC", compiler}});
  ASSERT_EQ(build.status, 0) << build;
  for (const char* order : {"nvshmem_first", "mpi_first", "from_communicator"}) {
    SCOPED_TRACE(order);
    expect_success(run(launch_(3) + Words{program, order}), hellos(3));
  }
}

TEST_P(BesideMpi, MpiFirst) {
  expect_success(run_three({"mpi_init", "meet", "meet_in_mpi_world", "mpi_sum", "mpi_finalize"}),
                 met(3, "MPI") + met(3, "MPI") + sums_);
}

TEST_P(BesideMpi, SundogFirst) {
  expect_success(run_three({"meet", "mpi_init", "mpi_sum", "meet", "mpi_finalize"}),
                 met(3, launch_.protocol) + sums_ + met(3, "MPI"));
}

TEST_P(BesideMpi, MpiFinalizesAfterSundogsExitHandler) {
  expect_success(run_three({"mpi_finalize_at_exit", "meet", "mpi_init", "mpi_sum"}),
                 met(3, launch_.protocol) + sums_);
}

TEST_P(BesideMpi, MpiIsLinkedButNeverInitialised) {
  expect_success(run_three({"meet"}), met(3, launch_.protocol));
}

TEST_P(BesideMpi, SundogStartsAfterMpiFinalizeOnlyOverPmix) {
  const test::Outcome outcome = run_three({"mpi_init", "mpi_finalize", "meet"});
  if (launch_.protocol == "PMIx") {
    expect_success(outcome, met(3, "PMIx"));
    expect_success(run_three({"mpi_init", "mpi_finalize", "0:nap", "meet"}), met(3, "PMIx"));
  } else {
    expect_refusal(outcome, "MPI_Finalize");
  }
}

TEST_P(BesideMpi, EachCommunicatorIsAWorld) {
  expect_success(run_three({"mpi_init", "meet_by_parity", "mpi_finalize"}),
                 met(2, "MPI") + met(1, "MPI"));
  expect_refusal(run_three({"mpi_init", "meet_in_null"}), "MPI_COMM_NULL");
}

TEST_P(BesideMpi, AnAbsentRankEndsAtTheTimeout) {
  const test::Outcome outcome =
      run_three({"mpi_init", "1:hang", "meet"},
                {{"SUNDOG_START_TIMEOUT", "0.5"}, {"SUNDOG_STALL_TIME", "0.1"}});
  expect_refusal(outcome, "did not arrive within 0.5 s");
  EXPECT_THAT(outcome.err, HasSubstr("has waited 0.1 s for others to call init"));
}

TEST_P(BesideMpi, AnotherLaunchersMpiIsRefused) {
  if (!std::filesystem::exists(launch_.foreign_mpi)) GTEST_SKIP() << "the other MPI is absent";
  expect_refusal(run(launch_(2) + Words{launch_.foreign_mpi, "mpi_init", "meet"}),
                 "but MPI_COMM_WORLD has one");
}

class Slurm : public testing::Test {
 protected:
  // Runs a shell script with a Slurm of its own, and skips the test if there can be none.
  static void check(const std::string& script,
                    const std::function<void(const test::Outcome&)>& judge) {
    const test::Outcome outcome =
        run({kWithSlurm, "sh", "-ec", script}, {{"PROBE", kProbe},
                                                {"HELLO", kHello},
                                                {"MPICH_PROBE", kMpichProbe},
                                                {"SUNDOG", kSundogRun.words[0]}});
    if (outcome.status == kSlurmUnavailable) GTEST_SKIP() << outcome.err;
    judge(outcome);
  }

  static void check_success(const std::string& script, const Words& lines) {
    check(script, [&](const test::Outcome& outcome) { expect_success(outcome, lines); });
  }
};

TEST_F(Slurm, Pmi2) {
  check_success(R"(srun --mpi=pmi2 -n 3 "$PROBE" meet meet)", met(3, "PMI-1") + met(3, "PMI-1"));
}

TEST_F(Slurm, Pmix) {
  if (!SUNDOG_HAS_PMIX) GTEST_SKIP() << "built without PMIx";
  check_success(R"(srun --mpi=pmix -n 3 "$PROBE" meet meet)", met(3, "PMIx") + met(3, "PMIx"));
}

TEST_F(Slurm, ARealProgramRunsOverEachProtocol) {
  check_success(R"(srun --mpi=pmi2 -n 4 "$HELLO")", hellos(4));
  if (SUNDOG_HAS_PMIX) check_success(R"(srun --mpi=pmix -n 4 "$HELLO")", hellos(4));
}

TEST_F(Slurm, MpichInEitherOrder) {
  if (!std::filesystem::exists(kMpichProbe)) GTEST_SKIP() << "MPICH is absent";
  check_success(R"(srun --mpi=pmi2 -n 2 "$MPICH_PROBE" mpi_init meet mpi_finalize
                   srun --mpi=pmi2 -n 2 "$MPICH_PROBE" meet mpi_init mpi_sum mpi_finalize)",
                met(2, "MPI") + met(2, "PMI-1") + Words(2, "MPI counts 2"));
}

TEST_F(Slurm, AStepWithoutAProtocolIsRefused) {
  check(R"(srun --mpi=none -n 3 "$PROBE" meet)",
        [](const test::Outcome& outcome) { expect_refusal(outcome, "srun announces 3 ranks"); });
}

TEST_F(Slurm, TheShellOfAnAllocationIsAJobOfOne) {
  check_success(R"(salloc -n 3 "$PROBE" meet)", met(1, "none"));
}

TEST_F(Slurm, SundogRunHandsHostsOverInAnAllocation) {
  check_success(R"(salloc -n 3 "$SUNDOG" run -n 3 --hosts localhost --timeout 100 "$PROBE" meet)",
                met(3, "PMI-1"));
}

TEST_F(Slurm, SundogRunInsideAStepWins) {
  check_success(R"(srun --mpi=pmi2 -n 2 "$SUNDOG" run -n 3 "$PROBE" meet)",
                met(3, "PMI-1") + met(3, "PMI-1"));
}

}  // namespace
}  // namespace sundog::bootstrap
