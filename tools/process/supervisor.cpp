#include "process/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/log.h"
#include "status/jobs.h"

namespace sundog::tools {
namespace {

using namespace std::chrono_literals;

// Time to say what they waited for and to end unasked, and then after SIGTERM. With MPS's shutdown,
// all fits in one second.
constexpr auto kGraceLength = 350ms;
constexpr auto kStageLength = 200ms;

// Interrupts closer than this are one: timeout(1) signals both its child and the child's group.
constexpr auto kRepeatInterval = 500ms;

constexpr int kTimedOut = 124;  // as for timeout(1)

// The value that the launcher sends along with a signal which the members have had already.
constexpr int kFromTerminal = 1;

sigset_t watched_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&set, signal);
  }
  return set;
}

std::string describe_signal(int signal) {
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

// The launcher's whole life once the keeper runs. Returns the keeper's wait status.
int relay_signals(pid_t keeper) {
  const sigset_t watched = watched_signals();
  int status = 0;
  while (waitpid(keeper, &status, WNOHANG) == 0) {
    siginfo_t info;
    const int signal = sigwaitinfo(&watched, &info);
    if (signal < 0 || signal == SIGCHLD) continue;
    const bool typed = info.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    sigqueue(keeper, signal, {.sival_int = typed ? kFromTerminal : 0});
  }
  return status;
}

}  // namespace

int Supervisor::launch(const std::function<int(Supervisor&)>& job) {
  const sigset_t watched = watched_signals();
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  const std::vector<pid_t> bystanders = descendants();
  adopt_orphans();

  const pid_t launcher = getpid();
  const pid_t group = getpgrp();
  const int status = relay_signals(start_keeper("job-keeper", [&] {
    Supervisor supervisor(launcher, group);
    return job(supervisor);
  }));
  if (WIFSIGNALED(status)) {
    kill_descendants(bystanders);
    say(fmt::format("the job's keeper process was killed by {}",
                    describe_signal(WTERMSIG(status))));
  }
  return shell_status(status);
}

Supervisor::Supervisor(pid_t launcher, pid_t group) : launcher_(launcher), group_(group) {
  const sigset_t watched = watched_signals();
  signals_ = Descriptor(
      check_errno(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
  prctl(PR_SET_PDEATHSIG, SIGCHLD);  // only to wake the loop, which then looks at its parent
}

void Supervisor::start(std::string name, Program& program, const std::function<void()>& prepare) {
  if (getppid() != launcher_) return;
  const pid_t pid = program.spawn([&] {
    setpgid(0, group_);
    prepare();
  });
  members_.emplace(pid, Member{static_cast<int>(members_.size()), std::move(name)});
}

void Supervisor::end(Verdict verdict) {
  if (stage_ != Stage::kRunning) return;
  verdict_ = std::move(verdict);
  enter(Stage::kGrace);
}

Verdict Supervisor::wait(const Service& service, std::optional<std::chrono::milliseconds> timeout) {
  if (timeout) stage_end_ = Clock::now() + *timeout;
  while (has_children() && stage_ != Stage::kOver) {
    if (members_.empty()) end({});
    if (getppid() != launcher_ && stage_ < Stage::kTerminating) enter(Stage::kTerminating);

    std::array<pollfd, 2> events{{{signals_.get(), POLLIN, 0}, {service.fd, POLLIN, 0}}};
    poll(events.data(), events.size(), milliseconds_until(stage_end_));
    if (events[1].revents != 0) service.on_readable();
    if (events[0].revents != 0) take_signals(service);

    if (milliseconds_until(stage_end_) != 0) continue;
    if (timeout && stage_ == Stage::kRunning && !members_.empty()) {
      verdict_ = timeout_verdict(*timeout);
    }
    enter(stage_ == Stage::kTerminating ? Stage::kOver : Stage::kTerminating);
  }
  return verdict_;
}

bool Supervisor::interrupted() {
  take_signals({});
  return first_interrupt_ || getppid() != launcher_;
}

void Supervisor::enter(Stage stage) {
  stage_ = stage;
  stage_end_ = Clock::now() + (stage == Stage::kGrace ? kGraceLength : kStageLength);
  if (stage == Stage::kTerminating) {
    for (const pid_t pid : descendants()) kill(pid, SIGTERM);
  } else if (stage == Stage::kOver) {
    kill_descendants();
    members_.clear();
  }
}

void Supervisor::take_signals(const Service& service) {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) > 0) {
    if (info.ssi_signo != SIGCHLD) {
      pass_on(static_cast<int>(info.ssi_signo),
              info.ssi_code == SI_QUEUE && info.ssi_int == kFromTerminal);
      continue;
    }
    // Signals that merge keep the first sender, whereas waitpid goes by age.
    reap(static_cast<pid_t>(info.ssi_pid), service);
    while (reap(-1, service)) {
    }
  }
}

// What a signal means is up to the members, which may want to save their work, unless the user
// has to ask twice.
void Supervisor::pass_on(int signal, bool from_terminal) {
  if (!from_terminal) {
    for (const auto& [pid, member] : members_) kill(pid, signal);
  }
  if (signal != SIGINT && signal != SIGTERM) return;
  if (!first_interrupt_) first_interrupt_ = Clock::now();
  if (Clock::now() - *first_interrupt_ > kRepeatInterval) {
    end({128 + signal, fmt::format("ended the job on a second {}", describe_signal(signal))});
  }
}

bool Supervisor::reap(pid_t wanted, const Service& service) {
  int status = 0;
  const pid_t pid = waitpid(wanted, &status, WNOHANG);
  if (const auto node = members_.extract(pid)) {
    judge(node.mapped(), status);
    if (service.on_exit) service.on_exit(node.mapped().index);
  }
  return pid > 0;
}

void Supervisor::judge(const Member& member, int wait_status) {
  const int status = shell_status(wait_status);
  if (status == 0) return;
  if (WIFEXITED(wait_status)) {
    end({status, fmt::format("{} exited with status {}", member.name, status)});
    return;
  }
  const Verdict death{status, fmt::format("{} was killed by {}", member.name,
                                          describe_signal(WTERMSIG(wait_status)))};
  // A dying process closes its sockets before the kernel reports it, so a peer can notice, give up
  // with status 1 and be reported first.
  if (stage_ == Stage::kGrace && verdict_.status == 1) verdict_ = death;
  end(death);
}

Verdict Supervisor::timeout_verdict(std::chrono::milliseconds timeout) const {
  const auto first =
      std::ranges::min_element(members_, {}, [](const auto& entry) { return entry.second.index; });
  const std::string others =
      members_.size() > 1 ? fmt::format(" and {} more", members_.size() - 1) : "";
  std::string reason = fmt::format("the job passed its --timeout of {} with {}{} still running",
                                   format_seconds(timeout), first->second.name, others);
  for (const StallReport& job : find_jobs(descendants())) {
    if (job.groups().empty()) continue;
    reason += fmt::format(": {}{}", job.cause(), job.waits(StallReport::Tense::kPast));
  }
  return {kTimedOut, reason};
}

}  // namespace sundog::tools
