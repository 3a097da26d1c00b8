#include "base/threads.h"

#include <sys/prctl.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace sundog {
namespace {

// The mark is the thread's name, which a new thread inherits. No program's file has such a name.
constexpr std::string_view kOwnPrefix = "sundog/";

// The driver's two kinds, and the CPU target's.
bool is_cuda_thread(std::string_view name) {
  return name == "cuda-EvtHandlr" || name == "cuda-on-cpu" ||
         (name.size() == 15 && name.starts_with("cuda") &&
          name.find_first_not_of("0123456789abcdef", 4) == std::string_view::npos);
}

}  // namespace

OwnThread::OwnThread(const char* role) {
  prctl(PR_GET_NAME, old_name_.data());
  prctl(PR_SET_NAME, (std::string(kOwnPrefix) + role).c_str());
}

OwnThread::~OwnThread() { prctl(PR_SET_NAME, old_name_.data()); }

bool are_all_threads_among(std::span<const pid_t> threads, bool excuses_cuda) {
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end;
       !error && task != end; task.increment(error)) {
    if (std::ranges::count(threads, std::stoi(task->path().filename())) > 0) continue;
    std::string name;
    std::getline(std::ifstream(task->path() / "comm"), name);
    if (!name.starts_with(kOwnPrefix) && !(excuses_cuda && is_cuda_thread(name))) return false;
  }
  return !error;
}

}  // namespace sundog
