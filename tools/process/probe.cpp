#include "process/probe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "process/program.h"

namespace sundog::tools {
namespace {

using ProbeClock = std::chrono::steady_clock;
constexpr std::size_t kMaxAnswer = 16 << 20;
// A process that is stuck in a driver outlives even SIGKILL.
constexpr std::chrono::seconds kTimeToDie(1);

// A child and its two outputs.
class Prober {
 public:
  explicit Prober(const std::function<int()>& work) {
    const pid_t parent = getpid();
    child_ = check_errno(fork(), "start a process (see ulimit -u)");
    if (child_ == 0) {
      setpgid(0, 0);
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      dup2(out_.writer.get(), STDOUT_FILENO);
      dup2(err_.writer.get(), STDERR_FILENO);
      _exit(getppid() == parent ? report_errors(work) : 1);
    }
    setpgid(child_, child_);
    out_.writer = {};
    err_.writer = {};
  }

  ProbeResult finish(std::chrono::milliseconds limit) {
    result_.timed_out = !ends_within(limit);
    // The child is not yet reaped, so the number still names its group.
    kill(-child_, SIGKILL);
    int status = SIGKILL;
    if (ends_within(kTimeToDie)) waitpid(child_, &status, 0);
    const auto deadline = ProbeClock::now() + kTimeToDie;
    while (read_some(0) && ProbeClock::now() < deadline) continue;
    result_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return std::move(result_);
  }

 private:
  // The end of its output tells nothing, since a grandchild may hold the pipes.
  bool ends_within(std::chrono::milliseconds limit) {
    for (const auto deadline = ProbeClock::now() + limit;; read_some(1)) {
      siginfo_t info{};
      waitid(P_PID, child_, &info, WEXITED | WNOHANG | WNOWAIT);
      if (info.si_pid != 0) return true;
      if (ProbeClock::now() > deadline) return false;
    }
  }

  bool read_some(int milliseconds) {
    std::array<pollfd, 2> ready{{{out_.reader.get(), POLLIN, 0}, {err_.reader.get(), POLLIN, 0}}};
    if (poll(ready.data(), ready.size(), milliseconds) <= 0) return false;
    if (ready[0].revents != 0) read_into(result_.out, out_.reader);
    if (ready[1].revents != 0) read_into(result_.err, err_.reader);
    return true;
  }

  static void read_into(std::string& text, Descriptor& reader) {
    std::array<char, 1 << 14> block{};
    const ssize_t count = read(reader.get(), block.data(), block.size());
    if (count <= 0) reader = {};
    if (count > 0 && text.size() < kMaxAnswer) text.append(block.data(), count);
  }

  Pipe out_;
  Pipe err_;
  pid_t child_;
  ProbeResult result_;
};

}  // namespace

ProbeResult probe(const std::function<std::string()>& question, std::chrono::milliseconds limit) {
  const auto answer = [&] {
    // What a library prints by itself is no part of the answer.
    const Descriptor out(check_errno(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "copy a pipe"));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const std::string text = question();
    for (std::string_view rest = text; !rest.empty();) {
      rest.remove_prefix(check_errno(write(out.get(), rest.data(), rest.size()), "answer"));
    }
    return 0;
  };
  return Prober(answer).finish(limit);
}

ProbeResult probe(const Words& command, std::chrono::milliseconds limit) {
  return Prober([&]() -> int { Program(command).exec(); }).finish(limit);
}

}  // namespace sundog::tools
