#include "base/threads.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "base/per_process.h"

namespace sundog {
namespace {

// The mark is the thread's name, which a new thread inherits. No program's file has such a name.
constexpr std::string_view kOwnPrefix = "sundog/";

// How often threads of the program have taken the mark, and have put it off again.
struct BorrowedMarks {
  std::atomic<std::uint64_t> taken = 0;
  std::atomic<std::uint64_t> returned = 0;
};

constexpr const char* kHostFunctionThread = "cuda-host-func";

// The driver's three kinds, and the CPU target's.
bool is_cuda_thread(std::string_view name) {
  return name == "cuda-EvtHandlr" || name == kHostFunctionThread || name == "cuda-on-cpu" ||
         (name.size() == 15 && name.starts_with("cuda") &&
          name.find_first_not_of("0123456789abcdef", 4) == std::string_view::npos);
}

std::string name_file_of(pid_t thread) {
  return "/proc/self/task/" + std::to_string(thread) + "/comm";
}

// If /proc cannot be read just now, as for want of descriptors, the thread counts as running.
bool has_main_thread_ended() {
  const std::optional<TaskState> state = state_of_task("self");
  return state && state->has_ended;
}

// Empty if /proc cannot tell.
std::map<pid_t, std::string> names_of_threads() {
  std::map<pid_t, std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end;
       !error && task != end; task.increment(error)) {
    const pid_t thread = std::stoi(task->path().filename());
    std::getline(std::ifstream(name_file_of(thread)), names[thread]);
  }
  if (error) names.clear();
  return names;
}

}  // namespace

void mark_as_cuda_thread() { prctl(PR_SET_NAME, kHostFunctionThread); }

OwnThread::OwnThread(const char* role) {
  prctl(PR_GET_NAME, old_name_.data());
  prctl(PR_SET_NAME, (std::string(kOwnPrefix) + role).c_str());
}

OwnThread::~OwnThread() { prctl(PR_SET_NAME, old_name_.data()); }

OwnThreadsStarted::OwnThreadsStarted(const char* role) {
  per_process<BorrowedMarks>().taken++;
  mark_.emplace(role);
}

OwnThreadsStarted::~OwnThreadsStarted() {
  mark_.reset();
  per_process<BorrowedMarks>().returned++;
}

OwnThreadsNamed::OwnThreadsNamed(const char* name) : name_(name), earlier_(names_of_threads()) {}

OwnThreadsNamed::~OwnThreadsNamed() {
  for (const auto& [thread, name] : names_of_threads()) {
    if (name != name_ || earlier_.contains(thread)) continue;
    std::ofstream(name_file_of(thread)) << kOwnPrefix << name;
  }
}

bool are_all_threads_among(std::span<const pid_t> threads, bool excuses_cuda) {
  const std::map<pid_t, std::string> names = names_of_threads();
  return !names.empty() && std::ranges::all_of(names, [&](const auto& entry) {
    const auto& [thread, name] = entry;
    return std::ranges::count(threads, thread) > 0 || name.starts_with(kOwnPrefix) ||
           (excuses_cuda && is_cuda_thread(name)) ||
           (thread == getpid() && has_main_thread_ended());  // it stays listed
  });
}

// A thread may start another and end while the list is read, so two looks in a row must agree.
bool await_end_of_program() {
  if (names_of_threads().empty()) return false;
  const BorrowedMarks& marks = per_process<BorrowedMarks>();
  const pid_t self = gettid();
  for (int looks = 0; looks < 2;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const std::uint64_t returned = marks.returned;
    const bool is_over = (self == getpid() || has_main_thread_ended()) &&
                         are_all_threads_among({&self, 1}, /*excuses_cuda=*/true) &&
                         marks.taken == returned;
    looks = is_over ? looks + 1 : 0;
  }
  return true;
}

std::optional<TaskState> state_of_task(const std::string& process) {
  constexpr unsigned kForkedWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC
  std::string text;
  std::getline(std::ifstream("/proc/" + process + "/stat"), text, '\0');
  // After the name come the state, five numbers and the flags.
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  char state = 0;
  long skipped = 0;
  unsigned flags = 0;
  fields >> state >> skipped >> skipped >> skipped >> skipped >> skipped >> flags;
  if (!fields) return std::nullopt;
  return TaskState{state == 'Z' || state == 'X', (flags & kForkedWithoutExec) != 0};
}

}  // namespace sundog
