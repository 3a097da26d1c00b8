#include "process/family.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <map>
#include <thread>

#include "base/log.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A process that is stuck in a driver does not die, even of SIGKILL.
constexpr auto kKillPatience = 5s;

// The number at the front of `text`, or 0.
pid_t leading_pid(std::string_view text) {
  pid_t pid = 0;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

// Reads "pid (name) S parent ...", in which the name may hold anything. 0 if the process has gone.
pid_t parent_of(const fs::path& process) {
  const Descriptor file(open((process / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> buffer{};
  const ssize_t size = read(file.get(), buffer.data(), buffer.size());
  const std::string_view text(buffer.data(), std::max<ssize_t>(size, 0));
  const std::size_t name_end = text.rfind(')');
  if (name_end == std::string_view::npos) return 0;
  return leading_pid(text.substr(std::min(name_end + 4, text.size())));
}

}  // namespace

int milliseconds_until(std::optional<Clock::time_point> time) {
  if (!time) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*time - Clock::now());
  return static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 0ms, 1h).count());
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool has_children() {
  siginfo_t info;
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::vector<pid_t> family_of(pid_t head, const std::vector<pid_t>& spared) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const pid_t pid = leading_pid(entry.path().filename().native());
    if (pid > 0 && std::ranges::find(spared, pid) == spared.end()) {
      children[parent_of(entry)].push_back(pid);
    }
  }
  std::vector<pid_t> family{head};
  for (std::size_t i = 0; i < family.size(); i++) {
    for (const pid_t child : std::exchange(children[family[i]], {})) family.push_back(child);
  }
  return family;
}

std::vector<pid_t> descendants(const std::vector<pid_t>& spared) {
  if (!has_children()) return {};  // the usual case, and far cheaper than reading /proc
  std::vector<pid_t> family = family_of(getpid(), spared);
  family.erase(family.begin());
  return family;
}

void kill_descendants(const std::vector<pid_t>& spared) {
  const auto deadline = Clock::now() + kKillPatience;
  // Again and again, since a process may fork between the look and the kill.
  for (auto family = descendants(spared); !family.empty(); family = descendants(spared)) {
    if (Clock::now() > deadline) {
      say(fmt::format("process {} does not die of SIGKILL; leaving it behind", family[0]));
      return;
    }
    for (const pid_t pid : family) kill(pid, SIGKILL);
    std::this_thread::sleep_for(1ms);
    for (const pid_t pid : family) waitpid(pid, nullptr, WNOHANG);
  }
}

pid_t start_keeper(const char* name, const std::function<int()>& work) {
  const pid_t keeper = check_errno(fork(), "start a process (see ulimit -u)");
  if (keeper != 0) return keeper;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setpgid(0, 0);
  prctl(PR_SET_NAME, name);
  adopt_orphans();
  const int status = report_errors(work);
  _exit(report_errors([&] {
    kill_descendants();
    return status;
  }));
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace sundog::tools
