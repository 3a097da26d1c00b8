#include "gpu/mps_daemon.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "gpu/count.h"
#include "process/family.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* kControl = "nvidia-cuda-mps-control";
constexpr const char* kPipeVariable = "CUDA_MPS_PIPE_DIRECTORY";
constexpr const char* kLogVariable = "CUDA_MPS_LOG_DIRECTORY";
// Each daemon has a numbered folder, and clients follow this link to the latest.
constexpr const char* kLink = "current";

constexpr auto kPatience = 3s;
constexpr auto kHurriedPatience = 300ms;  // after a failure, all must be gone within a second

fs::path find_control() {
  if (const auto file = find_executable(kControl)) return *file;
  if (const auto file = find_executable(fs::path("/usr/local/nvidia/bin") / kControl)) return *file;
  fail(Cause::kGpu, "{} is not on the PATH", kControl);
}

void use_pipes_in(const fs::path& folder) {
  setenv(kPipeVariable, folder.c_str(), 1);
  setenv(kLogVariable, folder.c_str(), 1);
}

// Not a pipe: the daemon inherits it, and must never block or get SIGPIPE.
Descriptor memory_file() {
  return Descriptor(check_errno(memfd_create("mps", MFD_CLOEXEC), "create a memory file"));
}

}  // namespace

void announce_mps(const fs::path& folder) { use_pipes_in(folder / kLink); }

MpsDaemon::MpsDaemon(int launcher) : launcher_(launcher), control_(find_control()) {}

MpsDaemon::~MpsDaemon() {
  kill_descendants();
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

bool MpsDaemon::should_join_another() try {
  if (!environment(kPipeVariable) && !is_any_gpu_exclusive()) return false;
  const fs::path pipes = environment(kPipeVariable).value_or("/tmp/nvidia-mps");
  if (access((pipes / "control").c_str(), F_OK) != 0) return false;
  control({}, "get_server_list\n");
  return true;
} catch (const Error&) {
  return false;
}

void MpsDaemon::start(const fs::path& folder) {
  check_errno(mkdir(folder.c_str(), S_IRWXU), "create a folder in /tmp");
  folder_ = folder;
  // A daemon that saw only some GPUs would renumber them under its clients' own selection.
  unsetenv("CUDA_VISIBLE_DEVICES");
  // The daemon looks for its server on the PATH.
  setenv("PATH", with_first("PATH", fs::absolute(control_).parent_path()).c_str(), 1);
  start_next();
}

void MpsDaemon::start_next() {
  const fs::path pipes = folder_ / std::to_string(started_++);
  check_errno(mkdir(pipes.c_str(), S_IRWXU), "create a folder in /tmp");
  use_pipes_in(pipes);
  control({"-d"}, "");
  if (!await([&] { return fs::exists(pipes / "control"); })) {
    fail(Cause::kGpu, "`{} -d` started no daemon", kControl);
  }
  fs::create_directory_symlink(pipes, folder_ / "next");
  fs::rename(folder_ / "next", folder_ / kLink);
}

// A question costs two processes, so it is asked only when the server has logged something.
bool MpsDaemon::has_faulted() try {
  std::error_code absent;
  const std::uintmax_t bytes = fs::file_size(folder_ / kLink / "server.log", absent);
  if (absent || std::exchange(log_bytes_, bytes) == bytes) return false;
  const std::string server = split(control({}, "get_server_list\n"), '\n').front();
  return control({}, fmt::format("get_server_status {}\n", server)).starts_with("FAULT");
} catch (const Error&) {
  return false;
}

bool MpsDaemon::replace_if_faulted() {
  if (!has_faulted()) return false;
  // The old one quits when its clients have left, which is not waited for.
  spawn_control({}, "quit\n", memory_file().get());
  start_next();
  return true;
}

void MpsDaemon::quit() try {
  control({}, "quit\n");
  await([] { return waitpid(-1, nullptr, WNOHANG) < 0; });
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the destructor kills what is left
}

bool MpsDaemon::await(const std::function<bool()>& done) {
  const auto deadline = Clock::now() + kPatience;
  while (!done()) {
    pollfd hang_up{launcher_, 0, 0};
    if (!hung_up_ && poll(&hang_up, 1, 0) > 0) hung_up_ = Clock::now();
    if (Clock::now() > (hung_up_ ? *hung_up_ + kHurriedPatience : deadline)) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

pid_t MpsDaemon::spawn_control(Words words, std::string_view input, int output) const {
  const Descriptor in = memory_file();
  check_errno(pwrite(in.get(), input.data(), input.size(), 0), "fill a memory file");
  words.insert(words.begin(), control_);
  return Program(words).spawn([&] {
    dup2(in.get(), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  });
}

std::string MpsDaemon::control(Words words, std::string_view input) {
  const Descriptor out = memory_file();
  const pid_t pid = spawn_control(std::move(words), input, out.get());
  int status = 0;
  if (!await([&] { return waitpid(pid, &status, WNOHANG) != 0; })) {
    fail(Cause::kGpu, "`{}` did not answer", kControl);
  }
  std::array<char, 200> text{};
  check_errno(pread(out.get(), text.data(), text.size() - 1, 0), "read a memory file");
  if (status == 0) return text.data();
  const std::string words_said = split(text.data(), '\n').front();
  fail(Cause::kGpu, "`{}` failed with status {}{}{}", kControl, shell_status(status),
       words_said.empty() ? "" : ": ", words_said);
}

}  // namespace sundog::tools
