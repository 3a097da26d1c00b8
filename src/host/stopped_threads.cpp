#include "host/stopped_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <charconv>
#include <csignal>
#include <string_view>

namespace sundog::host {
namespace {

// The tracer is a copy of a process whose other threads may hold any lock, so it makes only bare
// system calls.
bool trace(long request, pid_t thread) {
  return syscall(SYS_ptrace, request, thread, nullptr, nullptr) == 0;
}

bool stop_thread(pid_t thread) {
  if (!trace(PTRACE_SEIZE, thread)) return false;
  trace(PTRACE_INTERRUPT, thread);
  // If a signal has stopped it first, WNOWAIT leaves that to be delivered afterwards.
  siginfo_t info;
  syscall(SYS_waitid, P_PID, thread, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL, nullptr);
  return true;
}

// Returns whether it found a thread that was still running. Only a thread's tracer can interrupt
// it, which tells those that are held already.
bool stop_listed_threads(int tasks, pid_t caller) {
  bool has_found = false;
  alignas(dirent64) std::array<char, 4096> entries;
  syscall(SYS_lseek, tasks, 0L, SEEK_SET);
  for (long bytes; (bytes = syscall(SYS_getdents64, tasks, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      pid_t thread = 0;
      std::from_chars(name.begin(), name.end(), thread);
      if (thread == 0 || thread == caller || trace(PTRACE_INTERRUPT, thread)) continue;
      has_found |= stop_thread(thread);  // which fails if it has ended
    }
  }
  return has_found;
}

// The threads go on when the tracer exits, which it does when the socket's other end is shut.
[[noreturn]] void run_tracer(int socket, int tasks, pid_t caller) {
  char token = 0;
  // The caller cannot have ended, so a trial on it shows whether tracing is allowed.
  if (syscall(SYS_read, socket, &token, 1) == 1 && stop_thread(caller)) {
    trace(PTRACE_DETACH, caller);
    while (stop_listed_threads(tasks, caller)) {  // one may have started another meanwhile
    }
    syscall(SYS_write, socket, &token, 1);
    syscall(SYS_read, socket, &token, 1);
  }
  for (;;) syscall(SYS_exit_group, 0);
}

}  // namespace

StoppedThreads::StoppedThreads() {
  const Descriptor tasks(open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  if (fstat(tasks.get(), &status) != 0) return;
  // A folder has two links, and one more for each folder in it.
  are_stopped_ = status.st_nlink == 3;
  std::array<int, 2> ends{};
  if (are_stopped_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor tracers_end(ends[1]);
    const auto caller = static_cast<pid_t>(syscall(SYS_gettid));
    // Unlike fork, this runs no handlers, and the program gets no SIGCHLD.
    tracer_ = static_cast<pid_t>(syscall(SYS_clone, 0L, nullptr, nullptr, nullptr, nullptr));
    if (tracer_ == 0) {
      syscall(SYS_close, socket_.get());
      run_tracer(tracers_end.get(), tasks.get(), caller);
    }
  }
  if (tracer_ < 0) return;
  prctl(PR_SET_PTRACER, tracer_);  // Yama lets a child trace its parent only by invitation
  char token = 0;
  are_stopped_ =
      send(socket_.get(), &token, 1, MSG_NOSIGNAL) == 1 && read(socket_.get(), &token, 1) == 1;
}

StoppedThreads::~StoppedThreads() {
  if (tracer_ < 0) return;
  shutdown(socket_.get(), SHUT_RDWR);
  waitpid(tracer_, nullptr, __WALL);
}

}  // namespace sundog::host
