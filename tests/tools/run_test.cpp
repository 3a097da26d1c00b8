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
