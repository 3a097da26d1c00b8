#include "base/outside_events.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/threads.h"

namespace sundog {
namespace {

bool has_handler(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN;
}

struct Timer {
  int signal;
  bool is_armed;
};

// Those of alarm and setitimer, the limit on processor time, and those of timer_create.
std::vector<Timer> timers_of_process() {
  std::vector<Timer> timers;
  for (const auto& [which, signal] :
       {std::pair(ITIMER_REAL, SIGALRM), {ITIMER_VIRTUAL, SIGVTALRM}, {ITIMER_PROF, SIGPROF}}) {
    itimerval left{};
    getitimer(which, &left);
    timers.push_back({signal, timerisset(&left.it_value)});
  }
  rlimit processor_time{};
  getrlimit(RLIMIT_CPU, &processor_time);
  timers.push_back({SIGXCPU, processor_time.rlim_cur != RLIM_INFINITY});

  // Each has lines such as "ID: 0", "signal: 14/0000000000000000" and "notify: signal/pid.7".
  std::ifstream list("/proc/self/timers");
  int id = 0;
  int signal = 0;
  for (std::string word; list >> word;) {
    if (word == "ID:") list >> id;
    if (word == "signal:") list >> signal;
    if (word != "notify:" || !(list >> word) || word.starts_with("none")) continue;
    itimerspec left{};
    syscall(SYS_timer_gettime, id, &left);  // libc's call takes a handle, not the kernel's id
    timers.push_back({signal, left.it_value.tv_sec != 0 || left.it_value.tv_nsec != 0});
  }
  return timers;
}

bool expects_signal() {
  const std::vector<Timer> timers = timers_of_process();
  const auto is_due = [](const Timer& timer) {
    return timer.is_armed && has_handler(timer.signal);
  };
  // A handler for one of these is there for another process or for I/O, unless a timer explains it.
  constexpr std::array kSentFromOutside{SIGUSR1, SIGUSR2, SIGIO, SIGURG};
  const auto is_awaited = [&](int signal) {
    return has_handler(signal) && std::ranges::count(timers, signal, &Timer::signal) == 0;
  };
  return std::ranges::any_of(timers, is_due) || std::ranges::any_of(kSentFromOutside, is_awaited);
}

// A child shares the symmetric heap until it runs another program. After that it can only end.
bool expects_child(const std::function<bool(pid_t)>& is_pe) {
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end;
       !error && task != end; task.increment(error)) {
    std::ifstream children(task->path() / "children");
    for (pid_t child = 0; children >> child;) {
      const std::optional<TaskState> state = state_of_task(std::to_string(child));
      if (state && !state->has_ended && (state->is_bare_fork || has_handler(SIGCHLD)) &&
          !is_pe(child)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

bool expects_outside_event(const std::function<bool(pid_t)>& is_pe) {
  return expects_signal() || expects_child(is_pe);
}

}  // namespace sundog
