// GPU sharing, against a mock of NVIDIA's MPS control program.

#include <csignal>

#include "tools/mock_mps.h"
#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

const std::string kReport = R"(echo "$CUDA_MPS_PIPE_DIRECTORY")";

class Mps : public testing::Test {
 protected:
  Mps() { mock_.write("a bin/nvidia-cuda-mps-control", kMockMpsControl); }

  Command job(int pes, const std::string& script) const {
    return script_job(pes, script, variables_);
  }

  std::string noted(const char* name) const { return read_file(mock_.path() / name); }
  Words requests() const { return lines_of(noted("requests")); }

  bool daemon_came_and_went() const {
    const std::vector<pid_t> daemon = pids_in(noted("daemon"));
    return daemon.size() == 1 && all_gone(daemon) && !fs::exists(noted("folder"));
  }

  const TemporaryFolder mock_;
  // Always named, so that the machine's own daemon is never asked.
  const std::string users_pipes_ = mock_.path() / "user's pipes";
  Variables variables_{{"PATH", (mock_.path() / "a bin:/usr/bin:/bin").string()},
                       {"CUDA_MPS_PIPE_DIRECTORY", users_pipes_},
                       {"MOCK", mock_.path()},
                       {"MOCK_GPUS", "1"}};
};

TEST_F(Mps, RunsForAJobThatSharesAGpu) {
  const Outcome outcome =
      run(job(2, R"sh(stat -L -c %a "$CUDA_MPS_PIPE_DIRECTORY" >&2; kill -0 $(cat "$MOCK/daemon") &&
                    )sh" +
                     kReport));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(lines_of(outcome.out), Words(2, noted("folder") + "/current"));
  EXPECT_EQ(outcome.err, "700\n700\n");
  EXPECT_THAT(requests(), ElementsAre("-d", "quit"));
  EXPECT_TRUE(daemon_came_and_went());
}

TEST_F(Mps, LaterProcessesGetANewDaemonAfterAFault) {
  const std::string script = R"sh(
    at=$CUDA_MPS_PIPE_DIRECTORY; first=$(cat "$at/control")
    echo ACTIVE >"$at/server.log"
    timeout 10 sh -c 'until grep -q status "$MOCK/requests"; do sleep 0.01; done'
    [ "$(cat "$at/control")" = "$first" ] || exit 1
    echo FAULT >"$at/server.log"
    timeout 10 sh -c 'while [ "$(cat "$0/control")" = $1 ]; do sleep 0.01; done' "$at" $first)sh";
  const Outcome outcome = run(sundog({"exec", "sh", "-c", script}, variables_));
  EXPECT_TRUE(failed(outcome, 0, "a kernel has faulted"));
  EXPECT_EQ(std::ranges::count(requests(), "-d"), 2);
  EXPECT_TRUE(daemon_came_and_went());
}

TEST_F(Mps, IsLeftAloneWhereItCannotHelp) {
  const std::vector<std::pair<int, Variables>> cases{
      {1, {}},
      {49, {}},
      {2, {{"MOCK_GPUS", "0"}}},
      {2, {{"MOCK_GPUS", "2"}}},
      {2, {{"SUNDOG_MPS", "off"}}},
      {2, {{"CUDA_VISIBLE_DEVICES", ""}}},
      {2, {{"CUDA_VISIBLE_DEVICES", "-1"}}},
  };
  for (auto [pes, variables] : cases) {
    variables.insert(variables_.begin(), variables_.end());
    EXPECT_EQ(lines_of(run(script_job(pes, kReport, variables)).out), Words(pes, users_pipes_));
  }
  EXPECT_THAT(requests(), IsEmpty());
}

TEST_F(Mps, OnlyVisibleGpusCount) {
  variables_["MOCK_GPUS"] = "4";
  variables_["CUDA_VISIBLE_DEVICES"] = "2";
  const Words words{"run", "-n", "2", "--real-gpus", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES"};
  EXPECT_EQ(run(sundog(words, variables_)).out, "2\n2\n");
  EXPECT_EQ(noted("devices"), "all");
}

TEST_F(Mps, ARunningDaemonIsUsedAndKept) {
  mock_.write(users_pipes_ + "/control", "");
  EXPECT_EQ(lines_of(run(job(2, kReport)).out), Words(2, users_pipes_));
  EXPECT_THAT(requests(), ElementsAre("get_server_list"));
}

TEST_F(Mps, ADeadDaemonsFolderIsPassedOver) {
  mock_.write(users_pipes_ + "/control", "");
  variables_["FAULT"] = "stale";
  EXPECT_TRUE(succeeded(run(job(2, "true"))));
  EXPECT_THAT(requests(), ElementsAre("get_server_list", "-d", "quit"));
  EXPECT_TRUE(fs::exists(users_pipes_ + "/control"));
}

TEST_F(Mps, AFailureToStartCostsOneWarning) {
  variables_["FAULT"] = "refuses";
  const Outcome outcome = run(job(2, kReport));
  EXPECT_TRUE(failed(outcome, 0, "failed with status 1: no driver"));
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(StartsWith("sundog: warning:")));
  EXPECT_EQ(lines_of(outcome.out), Words(2, users_pipes_));
}

TEST_F(Mps, StopsAfterAFailedJobEvenIfItWillNotQuit) {
  variables_["FAULT"] = "hangs";
  EXPECT_TRUE(failed(run(job(2, "exit 3")), 3, "exited with status 3"));
  EXPECT_TRUE(daemon_came_and_went());
}

TEST_F(Mps, StopsWhenTheLauncherIsKilled) {
  Process launcher(job(2, "echo $$; exec sleep 600"));
  const std::vector<pid_t> pes = pids_in(launcher.await_lines(2));
  ASSERT_THAT(pes, SizeIs(2));
  kill(launcher.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return daemon_came_and_went(); }));
  EXPECT_TRUE(all_gone(pes));
}

TEST_F(Mps, StopsAfterTheJobIfItsKeeperIsKilled) {
  // The keeper is the parent of the daemon, once the control program has ended.
  const Outcome outcome = run(job(2, R"sh(daemon=$(cat "$MOCK/daemon")
      keeper=$(awk '/^PPid/ { print $2 }' /proc/$daemon/status)
      [ $PMI_RANK = 1 ] || { grep -qx mps-keeper /proc/$keeper/comm && kill -9 $keeper; } || exit
      sleep 0.1; kill -0 $daemon)sh"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_TRUE(daemon_came_and_went());
}

TEST_F(Mps, RunsForAnotherLauncher) {
  const MockInstallation sundog("sundog");
  sundog.add_preloads();
  const Outcome outcome = run(plain({sundog.command, "exec", "sh", "-c", kReport}, variables_));
  EXPECT_EQ(outcome.out, noted("folder") + "/current\n");
  EXPECT_TRUE(daemon_came_and_went());
}

TEST_F(Mps, IsLeftAloneIfAnotherLaunchersRanksHaveAGpuEach) {
  const MockInstallation sundog("sundog");
  sundog.add_preloads();
  mock_.write("a bin/torchrun", "#!/bin/sh\n" + kReport);
  variables_["MOCK_GPUS"] = "4";
  const auto pipes_for = [&](const char* option) {
    return run(plain({sundog.command, "exec", "torchrun", option, "x.py"}, variables_)).out;
  };
  EXPECT_EQ(pipes_for("--nproc-per-node=4"), users_pipes_ + "\n");
  EXPECT_THAT(requests(), IsEmpty());
  EXPECT_THAT(pipes_for("--nproc-per-node=5"), StartsWith("/tmp/sundog-mps-"));
}

// MPS serves up to 48 ranks, and nccl-tests takes its iterations by -n.
TEST_F(Mps, TakesNoOptionOfTheProgramsForTheLaunchers) {
  const MockInstallation sundog("sundog");
  sundog.add_preloads();
  mock_.write("a bin/mpirun", "#!/bin/sh\n" + kReport);
  const auto runs_for = [&](const Words& arguments) {
    const Outcome outcome =
        run(plain(Words{sundog.command, "exec", "mpirun"} + arguments, variables_));
    EXPECT_TRUE(succeeded(outcome));
    return outcome.out.starts_with("/tmp/sundog-mps-");
  };
  EXPECT_TRUE(runs_for({"-np", "4", "./perf", "-n", "50"}));
  EXPECT_TRUE(runs_for({"--mca", "btl", "", "true", "-n", "100"}));
  EXPECT_TRUE(runs_for({"train.py", "-n", "100"}));
  EXPECT_TRUE(runs_for({"-n", "24", "true", "-n", "9", ":", "-n", "24", "true"}));
  EXPECT_FALSE(runs_for({"-n", "24", "true", ":", "-n", "25", "true"}));
  EXPECT_FALSE(runs_for({"--oversubscribe", "-np", "49", "true", "-n", "2"}));
}

}  // namespace
}  // namespace sundog::test
