#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "held_job.h"

namespace sundog::test {
namespace {

using testing::HasSubstr;

Command waiter(const char* name) { return job(4, "tests/stalls/waiter", {name}); }

Outcome expect_one_stall(const char* name, const std::vector<std::string>& lines) {
  HeldJob held(with_stall_time(waiter(name)));
  held.await_report("stall");
  Outcome outcome = held.release();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("sundog: ", outcome.err), 1) << outcome;
  for (const std::string& line : lines) EXPECT_TRUE(reported(outcome, line));
  return outcome;
}

TEST(Stall, OneReportNamesTheLatePeAndTheJobGoesOn) {
  expect_one_stall("late", {"sundog: stall: PE 2 \\(process [0-9]+\\) waits for nobody",
                            "  PEs 0-1, 3 wait in nvshmem_barrier_all for PE 2 \\([0-9.]+ s\\)"});
}

TEST(Stall, InNccl) {
  expect_one_stall("late_in_nccl", {"  PEs 0-1, 3 wait in ncclAllReduce for PE 2 "});
}

// A PE meets those of its own node first, so on two nodes PE 3 waits for PE 2.
std::string waits_in_malloc() {
  return std::string(pretend_nodes() == 2 ? "PE 0 waits" : "PEs 0, 3 wait") +
         " in nvshmem_malloc for PE 1 ";
}

TEST(Stall, OneReportCoversBothLibraries) {
  expect_one_stall("late_for_both",
                   {"sundog: stall: PE 2 ", "  PE 1 waits in ncclAllReduce for PE 2 ",
                    "  " + waits_in_malloc()});
}

TEST(Stall, AThreadThatStillRunsRulesOutADeadlock) {
  expect_one_stall(
      "late_thread",
      {"sundog: stall: ", "  PEs 0-3 wait in nvshmem_int_wait_until for a value to be == 1 "});
}

TEST(Stall, ATimeoutSaysWhoWaited) {
  Command command = waiter("late");
  command.words.insert(command.words.begin() + 2, {"--timeout", "3"});
  command.words.emplace_back("/no/such/file");
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 124) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: the job passed its --timeout", {"PE 2 .* for nobody"}));
  EXPECT_TRUE(reported(outcome, "  PEs 0-1, 3 were waiting in nvshmem_barrier_all for PE 2 "));
}

TEST(Stall, TheSettingIsChecked) {
  EXPECT_TRUE(reported(run(with_stall_time(waiter("late"), "soon")),
                       "sundog: SUNDOG_STALL_TIME=\"soon\"", {"seconds"}));
}

TEST(Status, ShowsTheWaitsInWordsAndAsJson) {
  HeldJob held(waiter("late_for_both"));
  const std::string process = "(process " + std::to_string(held.held_process()) + ")";
  held.await_status(
      {"waiter, 4 PEs", process, "PE 1 waits in ncclAllReduce for PE 2", waits_in_malloc()});
  auto leaves = json_leaves(held.status({"--json"}).out);
  EXPECT_EQ(leaves["/jobs/0/pes/2/state"], "running");
  EXPECT_EQ(leaves["/jobs/0/pes/2/process"], std::to_string(held.held_process()));
  EXPECT_EQ(leaves["/jobs/0/pes/1/waits/0/call"], "ncclAllReduce");
  EXPECT_EQ(leaves["/jobs/0/pes/1/waits/0/for"], "2");
  EXPECT_EQ(leaves.count("/jobs/1/program"), 0);
  EXPECT_THAT(run({{built("bin/sundog"), "status"}}).out, HasSubstr(process));
  const Outcome outcome = held.release();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.err, "");
}

TEST(Status, NamesAStoppedPe) {
  HeldJob held(waiter("late"));
  kill(held.held_process(), SIGSTOP);
  // On two nodes it speaks for PE 3 too, of which there may be no news yet.
  const std::string alone = "PE 2 (process " + std::to_string(held.held_process()) + ") does";
  held.await_status({(pretend_nodes() == 2 ? "" : alone) + " not answer", "for PE 2"});
  kill(held.held_process(), SIGCONT);
  EXPECT_TRUE(succeeded(held.release()));
}

TEST(Status, ShowsNothingToAnotherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  HeldJob held(waiter("late"));
  held.await_status({"for PE 2"});
  const TemporaryFolder folder;
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  std::filesystem::copy(built("bin/sundog"), folder.path());
  const Outcome outcome =
      run({{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", folder.path() / "sundog",
            "status", std::to_string(held.held_process())}});
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(reported(outcome, "sundog: no job of yours"));
  EXPECT_TRUE(succeeded(held.release()));
}

Outcome expect_deadlock(const char* name, int status, const std::vector<std::string>& lines) {
  Outcome outcome = run(waiter(name));
  EXPECT_EQ(outcome.status, status) << outcome;
  EXPECT_EQ(count_of("sundog: deadlock: ", outcome.err), 1) << outcome;
  for (const std::string& line : lines) EXPECT_TRUE(reported(outcome, line));
  return outcome;
}

TEST(Deadlock, AWaitThatNobodySignals) {
  expect_deadlock("no_signal", 1,
                  {"  PE 2 waits in nvshmem_int_wait_until for a value to be <= -7 ",
                   "  PEs 0-1, 3 wait in nvshmem_finalize for PE 2 "});
}

TEST(Deadlock, IsNoneIfATimerOrAChildEndsTheWait) {
  const Outcome outcome = run(waiter("woken_from_outside"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.err, "");
}

TEST(Deadlock, TimersThatWillRunNoHandlerDoNotHideIt) {
  expect_deadlock("idle_timers", 1, {"  PE 2 waits in nvshmem_int_wait_until "});
}

TEST(Deadlock, CrossedLibraries) {
  expect_deadlock("crossed_libraries", 1,
                  {"  PE 2 waits in ncclAllReduce for PE [013] ",
                   "  PEs 0-1, 3 wait in nvshmem_malloc for PE 2 "});
}

TEST(Deadlock, CrossedLibrariesAtTheFirstPe) {
  expect_deadlock("crossed_at_first", 1,
                  {"  PE 0 waits in ncclAllReduce for PE [123] ",
                   "  PEs 1-3 wait in nvshmem_malloc for PE [02] "});
}

TEST(Deadlock, CrossedTeams) {
  expect_deadlock("crossed_teams", 1,
                  {"  PE 2 waits in nvshmem_barrier on team 4 for PE [013] ",
                   "  PEs 0-1, 3 wait in nvshmem_barrier for PE 2 "});
}

TEST(Deadlock, ACycleOfCommunicatorsGivesEachAnError) {
  const Outcome outcome = expect_deadlock("nccl_cycle", 0,
                                          {"  rank 0 waits in ncclAllReduce for rank 1 ",
                                           "  rank 3 waits in ncclAllReduce for rank 0 "});
  EXPECT_EQ(count_of("got 5 and 5\n", outcome.out), 4) << outcome;
}

TEST(Deadlock, OtherCommunicatorsGoOnAndMayHaveTheirOwn) {
  const Outcome outcome = run(waiter("two_deadlocks"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("sundog: deadlock: ", outcome.err), 2) << outcome;
}

TEST(Deadlock, TheOnlyPeThatCouldSignalHasLeft) {
  expect_deadlock("leaves_unnoticed", 1,
                  {pretend_nodes() > 1 ? "  PE 2 waits in exit "
                                       : "sundog: deadlock: PE 2 \\(process [0-9]+\\) has left"});
}

struct Loss {
  const char* name;
  int status;
  const char* cause;
};

TEST(Loss, TheCauseComesFirstAndThenWhatTheOthersWaitedFor) {
  for (const auto& [name, status, cause] : {Loss{"killed", 128 + SIGKILL, "PE 2 has died"},
                                            Loss{"exits", 7, "PE 2 is exiting with status 7"},
                                            Loss{"leaves", 1, "PE 2 has ended.*status 0"}}) {
    if (status == 1 && pretend_nodes() > 1) continue;  // there an exit is a finalize
    HeldJob held(waiter(name));
    held.await_status({"PEs 0-1 wait", "PE 3 waits"});
    const Outcome outcome = held.release();
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_THAT(outcome.err, testing::ContainsRegex(std::string("^sundog: [^\n]*") + cause));
    EXPECT_TRUE(reported(outcome, "  PEs 0-1 were waiting in nvshmem_barrier_all for PE [23] "));
    EXPECT_TRUE(reported(outcome, "  PE 3 was waiting in nvshmem_int_wait_until "));
    EXPECT_EQ(count_of("PE 3 was waiting", outcome.err), 1) << outcome;
  }
}

}  // namespace
}  // namespace sundog::test
