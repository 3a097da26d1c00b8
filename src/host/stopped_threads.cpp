// There are three ways, each of which a program can notice more than the one before:
//
//   1. A child process holds the threads as a debugger would, with ptrace.
//   2. Where that is forbidden it sends SIGSTOP. A shell may see that, and report the job as
//      stopped.
//   3. A debugger would take SIGSTOP for itself, and a container's first process is immune to it.
//      There the threads wait in a signal handler, which can end a call such as sleep() early.
#include "host/stopped_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/descriptor.h"

// The C library's clone, under the name that ThreadSanitizer does not take for a fork.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __clone(int (*body)(void*), void* stack_top, int flags, void* argument, ...);

namespace sundog::host {
namespace {

// What the child is to do. It shares our memory, in which a stopped thread may hold any lock, so it
// makes only bare system calls.
struct Request {
  const std::function<void()>& work;
  int tasks;  // our /proc/self/task
  pid_t process = getpid();
  pid_t caller = gettid();
  std::atomic<bool> may_start = false;
  bool is_done = false;
};

// Whether `test` holds of every thread. It is asked of all.
template <class Test>
bool all_threads(int tasks, Test test) {
  bool holds = true;
  alignas(dirent64) std::array<char, 4096> entries;
  syscall(SYS_lseek, tasks, 0L, SEEK_SET);
  for (long bytes; (bytes = syscall(SYS_getdents64, tasks, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      pid_t thread = 0;
      std::from_chars(name.begin(), name.end(), thread);
      if (thread != 0) holds &= test(thread);
    }
  }
  return holds;
}

bool trace(long request, pid_t thread) {
  return syscall(SYS_ptrace, request, thread, nullptr, nullptr) == 0;
}

bool seize(pid_t thread) {
  if (!trace(PTRACE_SEIZE, thread)) return false;
  trace(PTRACE_INTERRUPT, thread);
  // If a signal has stopped it first, WNOWAIT leaves that to be delivered afterwards.
  siginfo_t info;
  syscall(SYS_waitid, P_PID, thread, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL, nullptr);
  return true;
}

// The threads go on when the child exits.
bool stop_by_tracing(const Request& request) {
  // The caller cannot have ended, so it shows whether tracing is allowed.
  if (!seize(request.caller)) return false;
  // Only a thread's tracer can interrupt it, and one that has ended cannot be seized.
  const auto was_held = [](pid_t thread) {
    return trace(PTRACE_INTERRUPT, thread) || !seize(thread);
  };
  while (!all_threads(request.tasks, was_held)) {  // one may have started another meanwhile
  }
  return true;
}

// The text that follows `label` in a thread's status file. Empty if the thread has ended.
std::string_view status_of(int tasks, pid_t thread, std::string_view label,
                           std::array<char, 512>& buffer) {
  buffer = {};
  std::string_view("/status").copy(std::to_chars(buffer.begin(), buffer.end(), thread).ptr, 7);
  const long file = syscall(SYS_openat, tasks, buffer.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const long bytes = syscall(SYS_read, file, buffer.data(), buffer.size());
  syscall(SYS_close, file);
  const std::string_view text(buffer.data(), std::max(bytes, 0L));
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? "" : text.substr(at + label.size());
}

bool stop_by_signal(const Request& request) {
  std::array<char, 512> buffer;
  const std::string_view tracer =
      status_of(request.tasks, request.caller, "\nTracerPid:\t", buffer);
  if (request.process == 1 || !tracer.starts_with('0')) return false;
  const auto has_stopped = [&](pid_t thread) {
    const std::string_view state = status_of(request.tasks, thread, "\nState:\t", buffer);
    return state.empty() || std::string_view("TZX").find(state[0]) != std::string_view::npos;
  };
  do {
    syscall(SYS_kill, request.process, SIGSTOP);
    syscall(SYS_sched_yield);
  } while (!all_threads(request.tasks, has_stopped));
  return true;
}

int run_child(void* argument) {
  Request& request = *static_cast<Request*>(argument);
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  while (!request.may_start) syscall(SYS_sched_yield);
  const bool traces = stop_by_tracing(request);
  if (!traces && !stop_by_signal(request)) return 0;
  request.work();
  request.is_done = true;
  if (!traces) syscall(SYS_kill, request.process, SIGCONT);
  return 0;
}

bool run_in_child(Request& request) {
  std::vector<char> stack(256 << 10);
  // Unlike fork, this runs no handlers, and the program gets no SIGCHLD.
  const pid_t child = __clone(run_child, stack.data() + stack.size(),
                              CLONE_VM | CLONE_FILES | CLONE_UNTRACED, &request);
  if (child < 0) return false;
  prctl(PR_SET_PTRACER, child);  // Yama lets a child trace its parent only by invitation
  request.may_start = true;
  syscall(SYS_wait4, child, nullptr, __WALL, nullptr);
  return request.is_done;
}

// To change a process's ids, glibc has every thread run a handler of this signal, which it lets no
// program block. It returns once all have. Its sigaction() refuses the signal.
constexpr int kSetIdSignal = 33;
struct KernelAction {
  void (*handler)(int, siginfo_t*, void*);
  unsigned long flags;
  void (*restorer)();
  std::uint64_t mask;
};
KernelAction glibcs_action;
std::atomic<pid_t> holder;  // the one thread that is to go on, if the others are to wait

void run_with_threads_in_handler(const std::function<void()>& work) {
  const auto set_action = [](const KernelAction* action, KernelAction* old) {
    syscall(SYS_rt_sigaction, kSetIdSignal, action, old, sizeof action->mask);
  };
  set_action(nullptr, &glibcs_action);
  KernelAction holding = glibcs_action;
  // Another thread may be changing the ids too, so those that wait must take the signal again.
  holding.flags |= SA_NODEFER;
  holding.mask = ~(std::uint64_t{1} << (kSetIdSignal - 1));
  holding.handler = [](int signal, siginfo_t* info, void* context) {
    glibcs_action.handler(signal, info, context);
    while (holder != 0 && holder != syscall(SYS_gettid)) syscall(SYS_sched_yield);
  };
  holder = gettid();
  set_action(&holding, nullptr);
  std::ignore = setresgid(-1, -1, -1);  // which changes nothing
  work();
  set_action(&glibcs_action, nullptr);
  holder = 0;
}

}  // namespace

void with_other_threads_stopped(const std::function<void()>& work) {
  const Descriptor tasks(open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  const bool is_listed = fstat(tasks.get(), &status) == 0;
  // A folder has two links, and one more for each folder in it: here, for each thread.
  if (status.st_nlink == 3) return work();
  Request request{work, tasks.get()};
  if (!is_listed || !run_in_child(request)) run_with_threads_in_handler(work);
}

}  // namespace sundog::host
