// Jobs that lose one process to SIGKILL at a random moment. KILL_JOBS sets how many, and KILL_SEED
// varies them.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "base/settings.h"
#include "stress/isolation.h"
#include "stress/programs/board.h"
#include "tools/mock_mps.h"
#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using stress::Board;
using stress::Clock;
using stress::Stage;
using stress::Strike;
using stress::Victim;

constexpr std::array kFaces{"nvshmem", "shmem", "nccl"};
constexpr std::array kStageNames{"launch", "init", "work", "finalize", "exit"};
constexpr std::array kVictimNames{"PE", "launcher", "job-keeper", "mps-keeper"};

struct Plan {
  int face = 0;
  int pes = 4;
  bool with_mps = false;
  Strike strike = {};
};

int setting(const char* name, int otherwise) {
  const auto text = environment(name);
  return text ? std::stoi(std::string(*text)) : otherwise;
}

// Eldest first.
std::vector<pid_t> children_of(pid_t pid) {
  return pids_in(read_file(fmt::format("/proc/{0}/task/{0}/children", pid)));
}

// 0 while that process has yet to start.
pid_t find_victim(pid_t launcher, const Strike& strike) {
  if (strike.victim == stress::kLauncher) return launcher;
  const bool is_pe = strike.victim == stress::kPe;
  const std::string name = kVictimNames[is_pe ? stress::kJobKeeper : strike.victim];
  for (const pid_t keeper : children_of(launcher)) {
    if (read_file(fmt::format("/proc/{}/comm", keeper)) != name + "\n") continue;
    const std::vector<pid_t> pes = children_of(keeper);
    return !is_pe ? keeper : std::ssize(pes) > strike.pe ? pes[strike.pe] : 0;
  }
  return 0;
}

// Whatever a job leaves running becomes a child of this process, even a daemon.
bool no_process_is_left() {
  pid_t reaped = 0;
  do {
    reaped = waitpid(-1, nullptr, WNOHANG);
  } while (reaped > 0);
  return reaped < 0;
}

class RandomKills : public testing::Test {
 protected:
  RandomKills() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    folder_.write("bin/nvidia-cuda-mps-control", kMockMpsControl);
    fs::create_directory(tmpdir_);
  }

  ~RandomKills() override {
    eventually([] {
      for (const pid_t child : children_of(getpid())) kill(child, SIGKILL);
      return no_process_is_left();
    });
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    munmap(board_, sizeof *board_);
  }

  // Runs each face's job unharmed, to learn how long its stages last on this machine.
  void time_stages() {
    for (int face = 0; face < std::ssize(kFaces); face++) {
      const Command command = prepare({.face = face, .with_mps = true});
      board_->note_hit();
      ASSERT_TRUE(succeeded(run(command)));
      for (int stage = 0; stage < stress::kExit; stage++) {
        lengths_[face][stage] = board_->entered[stage + 1] - board_->entered[stage];
      }
    }
  }

  // Faces and stages take turns, so that a few jobs reach them all.
  Plan draw(int index) {
    const auto below = [&](int limit) { return static_cast<int>(random_() % limit); };
    Plan plan{.face = index % 3, .pes = 2 + below(4), .with_mps = below(3) == 0};
    Strike& strike = plan.strike;
    strike.pe = below(plan.pes);
    strike.stage = static_cast<Stage>(index % stress::kExit);
    strike.victim = below(2) == 0 ? stress::kPe : static_cast<Victim>(1 + below(2));
    // The square favours early moments, as this job may be far quicker than the one that was timed.
    const int share = 1 + below(100);
    strike.delay = lengths_[plan.face][strike.stage] * share * share / (100 * 100);
    if (plan.with_mps && strike.stage == stress::kLaunch && below(2) == 0) {
      strike.victim = stress::kMpsKeeper;
      strike.delay *= 2;
    }
    return plan;
  }

  void run_and_check(const Plan& plan) {
    const Words before = refusal_ ? Words() : files_and_sockets();
    Process launcher(prepare(plan));
    if (plan.strike.stage == stress::kLaunch) {
      ASSERT_NO_FATAL_FAILURE(strike_from_outside(launcher.pid()));
    }
    const Outcome outcome = launcher.wait();
    ASSERT_FALSE(outcome.timed_out) << outcome;
    ASSERT_NE(board_->hit, stress::kStages) << outcome;
    ASSERT_TRUE(eventually(no_process_is_left)) << outcome;
    slowest_end_ = std::max(slowest_end_, Clock::now() - board_->hit_time);
    hits_[board_->hit][plan.strike.victim]++;

    check_verdict(plan.strike, outcome);
    EXPECT_TRUE(fs::is_empty(tmpdir_));
    EXPECT_FALSE(fs::exists(read_file(folder_.path() / "folder"))) << "the daemon's folder is left";
    EXPECT_EQ(refusal_ ? Words() : files_and_sockets(), before);
  }

  bool has_hit_every_stage() const {
    return std::all_of(hits_.begin(), hits_.begin() + stress::kExit,
                       [](const auto& hits) { return hits[stress::kPe] > 0; });
  }

  void print_hits() const {
    fmt::print("{:10}{:>12}\n", "killed in", fmt::join(kVictimNames, ""));
    for (int stage = 0; stage < stress::kStages; stage++) {
      fmt::print("{:10}{:12}\n", kStageNames[stage], fmt::join(hits_[stage], ""));
    }
    fmt::print("the slowest job was gone {} ms after its kill\n",
               slowest_end_ / std::chrono::milliseconds(1));
    if (refusal_) fmt::print("/tmp, /dev/shm and sockets were not looked at: {}\n", *refusal_);
  }

  const int seed_ = setting("KILL_SEED", 1);

 private:
  Command prepare(const Plan& plan) {
    new (board_) Board{.strike = plan.strike, .entered = {Clock::now()}, .hit_time = {}};
    return plain(job(plan.pes, "tests/stress/victim", {kFaces[plan.face], board_file_}).words,
                 {{"PATH", (folder_.path() / "bin:/usr/bin:/bin").string()},
                  {"TMPDIR", tmpdir_},
                  {"CUDA_MPS_PIPE_DIRECTORY", folder_.path() / "no pipes"},
                  {"MOCK", folder_.path()},
                  {"MOCK_GPUS", plan.with_mps ? "1" : "0"}});
  }

  // Before main, a PE cannot do it.
  void strike_from_outside(pid_t launcher) const {
    std::this_thread::sleep_for(board_->strike.delay);
    pid_t victim = 0;
    while ((victim = find_victim(launcher, board_->strike)) == 0) {
      ASSERT_LT(Clock::now() - board_->entered[0], std::chrono::minutes(1)) << "no such process";
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    kill(victim, SIGKILL);
    board_->note_hit();
  }

  static void check_verdict(const Strike& strike, const Outcome& outcome) {
    // Trouble with the daemon never costs the job.
    EXPECT_EQ(outcome.status, strike.victim == stress::kMpsKeeper ? 0 : 128 + SIGKILL) << outcome;
    if (strike.victim == stress::kPe) {
      EXPECT_TRUE(
          reported(outcome, "sundog: ", {fmt::format("PE {} was killed by signal 9", strike.pe)}));
    } else if (strike.victim == stress::kJobKeeper) {
      EXPECT_TRUE(reported(outcome, "sundog: ", {"keeper process was killed by signal 9"}));
    }
  }

  const std::optional<std::string> refusal_ = isolate();
  const TemporaryFolder folder_;
  const std::string tmpdir_ = folder_.path() / "tmp";
  const std::string board_file_ = folder_.path() / "board";
  Board* const board_ = Board::map(board_file_.c_str());
  std::mt19937 random_{static_cast<unsigned>(seed_)};
  std::array<std::array<Clock::duration, stress::kStages>, kFaces.size()> lengths_{};
  std::array<std::array<int, stress::kVictims>, stress::kStages> hits_{};
  Clock::duration slowest_end_{};
};

TEST_F(RandomKills, AreNamedAndLeaveNothing) {
  if (!fs::exists("/proc/thread-self/children")) GTEST_SKIP() << "the kernel lists no children";
  ASSERT_NO_FATAL_FAILURE(time_stages());
  // A strike may land after the stage that it aimed at, so it can take a few more jobs to hit all.
  const int jobs = setting("KILL_JOBS", 16);
  for (int index = 0; index < jobs || !has_hit_every_stage(); index++) {
    ASSERT_LT(index, jobs + 200) << "some stage is never hit";
    const Plan plan = draw(index);
    const Strike& strike = plan.strike;
    SCOPED_TRACE(fmt::format("seed {}, job {}: {} on {} PEs{}; the {} dies {} ns into PE {}'s {}",
                             seed_, index, kFaces[plan.face], plan.pes,
                             plan.with_mps ? " with MPS" : "", kVictimNames[strike.victim],
                             strike.delay.count(), strike.pe, kStageNames[strike.stage]));
    run_and_check(plan);
    if (HasFailure()) break;
  }
  print_hits();
}

}  // namespace
}  // namespace sundog::test
