// What `sundog run`, oshrun and nvshmrun give to PEs, and what they refuse.

#include <fmt/core.h>
#include <sched.h>

#include "tools/support.h"

namespace sundog::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::UnorderedElementsAre;

Words output_of(const Command& command) {
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.err, "");
  return lines_of(outcome.out);
}

TEST(CommandLine, HelpListsSubcommandsAndSettings) {
  const Outcome outcome = run(sundog({"--help"}));
  EXPECT_TRUE(succeeded(outcome));
  for (const char* word : {" cc ", " run ", " exec ", " env ", "SUNDOG_MPS", "SUNDOG_NVCC"}) {
    EXPECT_THAT(outcome.out, HasSubstr(word));
  }
  EXPECT_THAT(run(sundog({"run", "--help"})).out, HasSubstr("--timeout"));
  EXPECT_THAT(output_of(sundog({"--version"})), ElementsAre(testing::StartsWith("sundog ")));
}

TEST(CommandLine, MistakesAreNamed) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"walk"}, "walk"},
      {{"env", "cc"}, "cc"},
      {{"run", "true"}, "--np is required"},
      {{"run", "-n", "2"}, "name a program"},
      {{"run", "-n", "0", "true"}, "-n 0 is no number of PEs"},
      {{"run", "-n", "-1", "true"}, "-n -1 is no number of PEs"},
      {{"run", "-n", "2x", "true"}, "-n 2x is no number of PEs"},
      {{"run", "-n", "99999999999", "true"}, "is no number of PEs"},
      {{"run", "-n", "2", "--timeout", "soon", "true"}, "a positive number of seconds"},
      {{"run", "-n", "2", "--fast", "true"}, "--fast"},
      {{"run", "-n", "2", "--nodes", "0", "true"}, "--nodes 0 is no number of nodes"},
      {{"run", "-n", "2", "--nodes", "3", "true"}, "-n 2 leaves some of the 3 nodes empty"},
      {{"run", "-n", "2", "--nodes", "2", "--hosts", "a", "true"}, "excludes"},
      {{"exec"}, "name a command"},
      {{"cc"}, "name a file"},
      {{"cc", "--target", "tpu", "a.c"}, "tpu"},
  };
  for (const auto& [arguments, text] : cases) EXPECT_TRUE(failed(run(sundog(arguments)), 2, text));
  EXPECT_TRUE(failed(run(script_job(2, "true", {{"SUNDOG_PIN", "maybe"}})), 2, "SUNDOG_PIN"));
}

TEST(Run, EachPeHasItsRank) {
  EXPECT_THAT(output_of(script_job(3, "echo $PMI_RANK of $PMI_SIZE")),
              UnorderedElementsAre("0 of 3", "1 of 3", "2 of 3"));
}

TEST(Run, PretendNodesTakePesInEvenBlocks) {
  const auto places = [](const char* pes, const char* nodes) {
    const char* script =
        "echo $PMI_RANK $SUNDOG_PRETEND_NODE $MPI_LOCALRANKID $MPI_LOCALNRANKS "
        "$SUNDOG_INTERFACE";
    return output_of(sundog({"run", "-n", pes, "--nodes", nodes, "sh", "-c", script},
                            {{"SUNDOG_INTERFACE", "lo"}, {"SUNDOG_PRETEND_NODE", "9"}}));
  };
  EXPECT_THAT(places("7", "3"),
              UnorderedElementsAre("0 0 0 3 =lo", "1 0 1 3 =lo", "2 0 2 3 =lo", "3 1 0 2 =lo",
                                   "4 1 1 2 =lo", "5 2 0 2 =lo", "6 2 1 2 =lo"));
  EXPECT_THAT(places("2", "2"), UnorderedElementsAre("0 0 0 1 =lo", "1 1 0 1 =lo"));
  EXPECT_THAT(places("2", "1"), UnorderedElementsAre("0 lo", "1 lo"));
}

TEST(Run, ArgumentsArriveUntouched) {
  const TemporaryFolder folder;
  const std::string program = folder.write(kAwkward, "#!/bin/sh\nprintf '%s\\n' \"$@\"\n");
  const Words arguments{kAwkward, "", "-n", "9", "--help", "--", "--timeout=1", "run", "[a,b]"};
  EXPECT_EQ(output_of(sundog(Words{"run", "-np", "1", program} + arguments)), arguments);
  EXPECT_EQ(output_of(sundog(Words{"run", "-n1", "--", program} + arguments)), arguments);
}

TEST(Run, OnlyTheFirstPeHasTheInput) {
  Command command = script_job(3, "[ $PMI_RANK = 0 ] && sleep 0.1; echo $PMI_RANK:$(cat)");
  command.input = "some text\n";
  EXPECT_THAT(output_of(command), UnorderedElementsAre("0:some text", "1:", "2:"));
}

TEST(Run, WorksWithStandardStreamsClosed) {
  EXPECT_THAT(output_of(within(R"("$@" <&- 2>&-)", script_job(2, "cat; echo a; echo b >&2"))),
              ElementsAre("a", "a"));
}

TEST(Run, PesInheritNoDescriptorOfAnother) {
  const Words counts = output_of(script_job(8, "set -- /proc/$$/fd/*; echo $#"));
  const Words alone = output_of(plain({"bash", "-c", "set -- /proc/$$/fd/*; echo $(($# + 1))"}));
  EXPECT_THAT(counts, AllOf(SizeIs(8), Each(alone.at(0))));
}

TEST(Run, AnOuterLaunchersVariablesAreDropped) {
  const Variables outer{{"PMIX_RANK", "5"}, {"OMPI_COMM_WORLD_SIZE", "9"}, {"RANK", "mine"}};
  EXPECT_THAT(output_of(script_job(1, "echo $PMIX_RANK$OMPI_COMM_WORLD_SIZE$RANK", outer)),
              ElementsAre("mine"));
}

TEST(Run, AProgramThatCannotStartIsExplainedOnce) {
  const TemporaryFolder folder;
  const std::string binary = folder.write("binary", "no machine code");
  std::filesystem::permissions(binary, std::filesystem::perms::owner_all);
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"no-such-program", 127, "not on the PATH"},
      {"binary", 127, "write ./binary"},
      {"./absent", 127, "no such file"},
      {folder.path(), 126, "it is a folder"},
      {folder.write("hello.c", "int main() {}"), 126, "compile it with `sundog cc`"},
      {folder.write("script", "#!/no/such/shell\n"), 126, "interpreter is missing"},
      {binary, 126, "no program for this machine"},
  };
  for (const auto& [program, status, text] : cases) {
    const Outcome outcome =
        run(within(R"(cd "$FOLDER" && "$@")",
                   sundog({"run", "-n", "4", program}, {{"FOLDER", folder.path()}})));
    EXPECT_TRUE(failed(outcome, status, text));
    EXPECT_THAT(lines_of(outcome.err), SizeIs(1));
  }
}

TEST(Run, ManyPesMeetUnderALowLimitOnOpenFiles) {
  const Command command = sundog({"run", "-n", "256", built("tests/boot_probe"), "meet"});
  EXPECT_THAT(output_of(within(R"(ulimit -Sn 64 && "$@")", command)),
              AllOf(SizeIs(256), Each(HasSubstr(" of 256 "))));
  EXPECT_TRUE(failed(run(within(R"(ulimit -n 64 && "$@")", command)), 1, "ulimit -Hn"));
}

TEST(Run, NonsenseOnThePmiSocketEndsTheJob) {
  EXPECT_TRUE(failed(run(script_job(2, "echo cmd=spawn >&$PMI_FD; sleep 600")), 1, "cmd=spawn"));
}

class Pinning : public testing::Test {
 protected:
  void SetUp() override {
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && cpus_.size() < 2; cpu++) {
      if (CPU_ISSET(cpu, &allowed)) cpus_.push_back(std::to_string(cpu));
    }
    if (cpus_.size() < 2) GTEST_SKIP() << "only one CPU";
    both_ = cpus_[0] + "," + cpus_[1];
  }

  // The CPUs of each PE, when the launcher may use two.
  Words shares(int pes, const Variables& variables = {}) const {
    Command command = script_job(pes, "taskset -cp $$ | sed 's/.*: //'", variables);
    command.words = Words{"taskset", "-c", both_} + command.words;
    return output_of(command);
  }

  Words cpus_;
  std::string both_;
};

TEST_F(Pinning, DividesTheAllowedCpus) {
  EXPECT_THAT(shares(2), testing::UnorderedElementsAreArray(cpus_));
}

TEST_F(Pinning, DividesACoreIfItMust) {
  const Variables one_core{{"HWLOC_SYNTHETIC", fmt::format("core:1 pu:2(indexes={})", both_)},
                           {"HWLOC_THISSYSTEM", "1"}};
  EXPECT_THAT(shares(2, one_core), testing::UnorderedElementsAreArray(cpus_));
}

TEST_F(Pinning, LeavesALoneOrCrowdedJobAlone) {
  EXPECT_EQ(shares(1), Words(1, both_));
  EXPECT_EQ(shares(3), Words(3, both_));
}

TEST_F(Pinning, CanBeTurnedOff) { EXPECT_EQ(shares(2, {{"SUNDOG_PIN", "off"}}), Words(2, both_)); }

Command namesake(const char* name, const Words& arguments) {
  return plain(Words{built("lib/sundog/bin") / name} + arguments);
}

// `sundog run --hosts`, where the only launchers are scripts.
class MockLauncher : public testing::Test {
 protected:
  // By default it prints each of its arguments on a line.
  void install(const std::string& name, const std::string& version,
               const std::string& body = R"(printf '%s\n' "$@")") const {
    folder_.write(name, fmt::format("#!/bin/sh\n[ \"$1\" = --version ] && echo '{}' && exit\n{}\n",
                                    version, body));
  }

  Command hand_over(const Words& words, const Words& variables = {}) const {
    return plain(Words{"env", "-i", "PATH=" + folder_.path().string(), "SUNDOG_MPS=off"} +
                 variables + Words{built("bin/sundog"), "run", "-n", "5"} + words);
  }

  const TemporaryFolder folder_;
  const std::string program_ = folder_.write("-a program", "#!/bin/sh\n");
  const Words job_{"--hosts", "a,b.c", "--", "-a program", kAwkward, "-n"};
  const Words passed_{program_, kAwkward, "-n"};
};

TEST_F(MockLauncher, OpenMpiIsToldWhichSettingsToForward) {
  install("mpirun", "mpirun (Open MPI) 5.0.8");
  const Words variables{"NCCL_ALGO=" + kAwkward, "UCX_TLS=tcp", "SHMEM_DEBUG=1",
                        "NVSHMEM_INFO=1",        "SECRET=1",    "UCX_;=1",
                        "SUNDOG_PRETEND_NODE=1"};
  EXPECT_EQ(output_of(hand_over(job_, variables)),
            (Words{"--host", "a:3,b.c:2", "-n", "5", "--map-by", "slot", "--bind-to", "none", "-x",
                   "SUNDOG_MPS", "-x", "NCCL_ALGO", "-x", "UCX_TLS", "-x", "SHMEM_DEBUG", "-x",
                   "NVSHMEM_INFO"} +
             passed_));
}

TEST_F(MockLauncher, HydraForwardsAll) {
  install("mpirun", "HYDRA build details:");
  install("srun", "", "exit 1");
  EXPECT_EQ(output_of(hand_over(job_)),
            (Words{"-hosts", "a:3,b.c:2", "-genvall", "-n", "5"} + passed_));
}

TEST_F(MockLauncher, SrunServesInAnAllocation) {
  install("mpirun", "HYDRA", "exit 1");
  install("srun", "");
  const Words step{"--nodelist=a,b.c",     "--nodes=2",    "--ntasks=5",
                   "--distribution=block", "--export=ALL", "--kill-on-bad-exit=1"};
  EXPECT_EQ(output_of(hand_over(Words{"--timeout", "90"} + job_, {"SLURM_JOB_ID=1"})),
            (step + Words{"--mpi=pmi2", "--time=3"} + passed_));
  EXPECT_EQ(output_of(hand_over(job_, {"SLURM_JOB_ID=1", "SLURM_MPI_TYPE=pmix"})), step + passed_);
}

TEST_F(MockLauncher, ItsStatusAndTheTimeoutCount) {
  install("mpirun", "HYDRA", "exit 7");
  EXPECT_TRUE(failed(run(hand_over(job_)), 7, "mpirun exited with status 7"));
  install("mpirun", "HYDRA", "exec /bin/sleep 100");
  EXPECT_TRUE(failed(run(hand_over(Words{"--timeout", "0.2"} + job_)), 124, "--timeout of 0.2 s"));
}

TEST_F(MockLauncher, NothingStartsAfterAMistake) {
  EXPECT_TRUE(failed(run(hand_over(job_)), 1, "mpirun, which is not on the PATH"));
  install("mpirun", "Acme MPI 1.0");
  EXPECT_TRUE(failed(run(hand_over(job_)), 1, "--version says 'Acme MPI 1.0'"));
  install("mpirun", "HYDRA");
  for (const char* hosts :
       {"", "a,", "-oBatchMode", "a,-b", "a b", "a;b", "$(b)", "a:2", "/a", "a[1-2]"}) {
    EXPECT_TRUE(failed(run(hand_over({"--hosts", hosts, program_})), 2, "is no host name"));
  }
  EXPECT_TRUE(failed(run(hand_over({"--hosts", "a,b,a", program_})), 2, "names a twice"));
  EXPECT_TRUE(failed(run(hand_over({"--hosts", "a,b,c,d,e,f", program_})), 2, "fewer --hosts"));
  EXPECT_TRUE(failed(run(hand_over(job_ + Words{":", "true"})), 2, "a second program"));
  EXPECT_TRUE(failed(run(hand_over({"--hosts", "a", "absent"})), 127, "not on the PATH"));
}

TEST(Namesakes, TakeOpenMpisAndHydrasOptions) {
  const Words program{"sh", "-c", R"(printf '%s\n' "$PMI_SIZE $A")"};
  for (const Words& options : std::vector<Words>{
           {"-np", "2", "--allow-run-as-root", "--mca", "pml", "ucx", "-x", "A=" + kAwkward},
           {"--np=2", "--bind-to", "core", "-x", "HOME", "-env", "A", kAwkward, "--"},
           {"-n", "2", "-ppn", "4", "-genv", "A=" + kAwkward},
       }) {
    for (const char* name : {"oshrun", "nvshmrun"}) {
      EXPECT_EQ(output_of(namesake(name, options + program)), Words(2, "2 " + kAwkward));
    }
  }
}

TEST(Namesakes, RefuseWhatTheyCannotDo) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"true"}, "say how many PEs"},
      {{"-np"}, "-np lacks a value"},
      {{"-np", "2", "--hostfile", "hosts", "true"}, "has no option --hostfile"},
      {{"-np", "4", "-ppn", "2", "true"}, "need several nodes"},
      {{"-np", "1", "-x", "=1", "true"}, "no name for a variable"},
  };
  for (const auto& [arguments, text] : cases) {
    EXPECT_TRUE(failed(run(namesake("oshrun", arguments)), 2, text));
  }
}

}  // namespace
}  // namespace sundog::test
