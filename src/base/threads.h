// Sundog's own threads, and how to tell them from the program's.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace sundog {

// Marks the calling thread as one that acts only when the program has asked for something. Threads
// that it starts meanwhile, in any library, keep the mark. `role` has at most 8 letters.
class OwnThread {
 public:
  explicit OwnThread(const char* role);
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;
  ~OwnThread();

 private:
  std::array<char, 16> old_name_{};
};

// The same for a thread of the program's, which takes the mark only in order to pass it on.
class OwnThreadsStarted {
 public:
  explicit OwnThreadsStarted(const char* role);
  OwnThreadsStarted(const OwnThreadsStarted&) = delete;
  OwnThreadsStarted& operator=(const OwnThreadsStarted&) = delete;
  ~OwnThreadsStarted();

 private:
  std::optional<OwnThread> mark_;
};

// The same for a library that gives its threads a name of its own: marks those that begin with
// that name while this lives.
class OwnThreadsNamed {
 public:
  explicit OwnThreadsNamed(const char* name);
  OwnThreadsNamed(const OwnThreadsNamed&) = delete;
  OwnThreadsNamed& operator=(const OwnThreadsNamed&) = delete;
  ~OwnThreadsNamed();

 private:
  const char* name_;
  std::map<pid_t, std::string> earlier_;
};

// For the thread on which the driver runs host functions, and which has no name of its own.
void mark_as_cuda_thread();

// Whether every thread of this process is Sundog's own, or among `threads`, or excused as CUDA's.
bool are_all_threads_among(std::span<const pid_t> threads, bool excuses_cuda);

// Returns true once the program has no thread left but the caller, and false if /proc cannot tell.
bool await_end_of_program();

// Of a process, or of its main thread if other threads outlive that.
struct TaskState {
  bool has_ended = false;
  bool is_bare_fork = false;  // it has not called exec
};
// `process` is its folder in /proc.
std::optional<TaskState> state_of_task(const std::string& process);

}  // namespace sundog
