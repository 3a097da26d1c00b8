// However a job ends, its status tells why and none of its processes is left.

#include <csignal>

#include "tools/support.h"

namespace sundog::test {
namespace {

using testing::SizeIs;

// A PE that ignores requests to end, and has started a daemon. Prints the ids of both.
const std::string kStubborn = R"(trap '' HUP INT TERM
                                 echo $$ $(setsid sleep 600 >/dev/null & echo $!)
                                 exec sleep 600)";

class StubbornJob : public testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(pids_, SizeIs(6)); }

  Process job_{script_job(3, kStubborn)};
  const std::vector<pid_t> pids_ = pids_in(job_.await_lines(3));
};

pid_t parent_of(pid_t pid) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
  return std::stoi(status.substr(status.find("PPid:") + 5));
}

TEST_F(StubbornJob, EndsWhenAPeIsKilled) {
  kill(pids_[2], SIGKILL);
  EXPECT_TRUE(failed(job_.wait(), 128 + SIGKILL, "was killed by signal 9"));
  EXPECT_TRUE(all_gone(pids_));
}

TEST_F(StubbornJob, EndsWhenTheLauncherIsKilled) {
  const pid_t keeper = parent_of(pids_[0]);
  kill(job_.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return all_gone(pids_) && all_gone({keeper}); }));
}

TEST_F(StubbornJob, EndsWhenTheLaunchersGroupIsKilled) {
  kill(-job_.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return all_gone(pids_); }));
}

TEST_F(StubbornJob, EndsWhenTheKeeperIsKilled) {
  const pid_t keeper = parent_of(pids_[0]);
  ASSERT_EQ(parent_of(keeper), job_.pid());
  kill(keeper, SIGKILL);
  EXPECT_TRUE(failed(job_.wait(), 128 + SIGKILL, "keeper process was killed"));
  EXPECT_TRUE(all_gone(pids_));
}

TEST_F(StubbornJob, EndsWhenAskedAgain) {
  EXPECT_TRUE(eventually([&] { return kill(job_.pid(), SIGTERM) == 0 && all_gone(pids_); }));
  EXPECT_TRUE(failed(job_.wait(), 128 + SIGTERM, "on a second signal 15"));
}

TEST(Ending, TheFirstFailureGivesTheStatus) {
  const Outcome outcome = run(script_job(3, R"(trap 'exit 9' TERM; [ $PMI_RANK = 1 ] && exit 7
                                               sleep 600 & wait)"));
  EXPECT_TRUE(failed(outcome, 7, "sundog: PE 1 exited with status 7"));
  EXPECT_EQ(count_of("sundog:", outcome.err), 1);
}

TEST(Ending, APeThatSucceedsEarlyEndsNobody) {
  const Outcome outcome = run(script_job(2, "[ $PMI_RANK = 0 ] || { sleep 0.8; echo late; }"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.out, "late\n");
}

TEST(Ending, SuccessLeavesNoDaemon) {
  const Outcome outcome = run(script_job(2, "setsid sleep 600 & echo $!"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(pids_in(outcome.out), SizeIs(2));
  EXPECT_TRUE(all_gone(pids_in(outcome.out)));
}

TEST(Ending, ChildrenThatTheLauncherInheritedAreSpared) {
  const Command job = script_job(1, "kill -KILL $PPID; sleep 600");
  const Outcome outcome = run(within(R"(sleep 60 & echo $!; exec "$@")", job));
  const std::vector<pid_t> bystander = pids_in(outcome.out);
  ASSERT_THAT(bystander, SizeIs(1));
  ASSERT_FALSE(all_gone(bystander));
  kill(bystander[0], SIGKILL);
}

TEST(Ending, AnAbortGivesItsCode) {
  const auto abort_with = [](const std::string& code) {
    return run(script_job(2, "echo cmd=abort exitcode=" + code + " >&$PMI_FD; sleep 600"));
  };
  EXPECT_TRUE(failed(abort_with("5"), 5, "aborted the job with code 5"));
  EXPECT_TRUE(failed(abort_with("256"), 1, "aborted the job with code 256"));
  EXPECT_TRUE(succeeded(abort_with("0")));
}

TEST(Ending, TheTimeoutNamesWhoStillRuns) {
  const Words pes{"bash", "-c", "trap '' TERM; echo $$; exec sleep 600"};
  const Outcome outcome = run(sundog(Words{"run", "-n", "3", "--timeout", "0.3"} + pes));
  EXPECT_TRUE(failed(outcome, 124, "--timeout of 0.3 s with PE 0 and 2 more still running"));
  EXPECT_TRUE(all_gone(pids_in(outcome.out)));
  EXPECT_TRUE(succeeded(run(sundog({"run", "-n", "3", "--timeout", "600", "true"}))));
}

TEST(Ending, AReaderThatNeverReadsDoesNotKeepPesAlive) {
  const TemporaryFolder folder;
  const Command command =
      sundog({"run", "-n", "2", "--timeout", "1", "bash", "-c", R"(echo $$ >&2; exec yes)"},
             {{"FIFO", folder.path() / "fifo"}});
  Process job(within(R"(mkfifo "$FIFO" && exec "$@" 2>&1 1<>"$FIFO")", command));
  const std::vector<pid_t> pids = pids_in(job.await_lines(2));
  EXPECT_THAT(pids, SizeIs(2));
  EXPECT_TRUE(eventually([&] { return all_gone(pids); }));
  kill(job.pid(), SIGTERM);
  EXPECT_EQ(job.wait().status, 124);
}

TEST(Signals, AreForwardedToEveryPe) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    // A shell cannot trap what was ignored when it started, as under nohup.
    const auto previous = std::signal(signal, SIG_DFL);
    Process job(script_job(2,
                           "trap 'echo caught; exit' $SIGNAL; echo; while :; do sleep 0.01; done",
                           {{"SIGNAL", std::to_string(signal)}}));
    std::signal(signal, previous);
    job.await_lines(2);
    kill(job.pid(), signal);
    const Outcome outcome = job.wait();
    EXPECT_TRUE(succeeded(outcome)) << signal;
    EXPECT_EQ(count_of("caught", outcome.out), 2) << signal;
  }
}

TEST(Signals, OneThatPesDoNotCatchGivesTheStatus) {
  Process job(script_job(2, "echo; exec sleep 600"));
  job.await_lines(2);
  kill(job.pid(), SIGTERM);
  EXPECT_TRUE(failed(job.wait(), 128 + SIGTERM, "was killed by signal 15"));
}

}  // namespace
}  // namespace sundog::test
