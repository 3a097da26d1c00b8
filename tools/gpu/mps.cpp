#include "gpu/mps.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>

#include "base/log.h"
#include "gpu/count.h"
#include "process/family.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* kControl = "nvidia-cuda-mps-control";
constexpr const char* kPipeVariable = "CUDA_MPS_PIPE_DIRECTORY";
constexpr const char* kLogVariable = "CUDA_MPS_LOG_DIRECTORY";
constexpr int kMostClientsPerGpu = 48;  // MPS refuses any more

constexpr auto kPatience = 3s;
constexpr auto kHurriedPatience = 300ms;  // after a failure, all must be gone within a second

// The keeper's one report to the launcher starts with one of these.
constexpr char kReused = 'r';
constexpr char kStarted = 's';
constexpr char kFailed = 'f';  // and goes on with the reason

fs::path find_control() {
  if (const auto file = find_executable(kControl)) return *file;
  if (const auto file = find_executable(fs::path("/usr/local/nvidia/bin") / kControl)) return *file;
  fail(Cause::kGpu, "{} is not on the PATH", kControl);
}

// Not under TMPDIR, which may be too long for the address of a socket.
fs::path choose_folder() {
  std::random_device random;
  return fmt::format("/tmp/sundog-mps-{:08x}{:08x}", random(), random());
}

void announce(const fs::path& folder) {
  setenv(kPipeVariable, folder.c_str(), 1);
  setenv(kLogVariable, folder.c_str(), 1);
}

// The daemon, as its keeper sees it. The daemon and its servers are the keeper's only descendants,
// which is how they are found when they do not quit.
class Daemon {
 public:
  explicit Daemon(int launcher) : launcher_(launcher), control_(find_control()) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    kill_descendants();
    std::error_code ignored;
    if (!folder_.empty()) fs::remove_all(folder_, ignored);
  }

  // A kernel's fault ends every client of its daemon, so a job keeps out of one that it was not
  // sent to. But a GPU in exclusive mode has room for no second.
  bool should_join_another() {
    if (!environment(kPipeVariable) && !is_any_gpu_exclusive()) return false;
    const fs::path pipes = environment(kPipeVariable).value_or("/tmp/nvidia-mps");
    return access((pipes / "control").c_str(), F_OK) == 0 && !control({}, "get_server_list\n");
  }

  void start(const fs::path& folder) {
    check_errno(mkdir(folder.c_str(), S_IRWXU), "create a folder in /tmp");
    folder_ = folder;
    announce(folder_);
    // A daemon that saw only some GPUs would renumber them under its clients' own selection.
    unsetenv("CUDA_VISIBLE_DEVICES");
    // The daemon looks for its server on the PATH.
    setenv("PATH", with_first("PATH", fs::absolute(control_).parent_path()).c_str(), 1);
    if (const auto trouble = control({"-d"}, "")) {
      fail(Cause::kGpu, "`{} -d` {}", kControl, *trouble);
    }
    if (!await([&] { return fs::exists(folder_ / "control"); })) {
      fail(Cause::kGpu, "`{} -d` started no daemon", kControl);
    }
  }

  void quit() {
    if (control({}, "quit\n")) return;
    await([] { return waitpid(-1, nullptr, WNOHANG) < 0; });
  }

 private:
  // Whether `done` came true in time. There is less time once the launcher has hung up.
  bool await(const std::function<bool()>& done) {
    const auto deadline = Clock::now() + kPatience;
    while (!done()) {
      pollfd hang_up{launcher_, 0, 0};
      if (!hung_up_ && poll(&hang_up, 1, 0) > 0) hung_up_ = Clock::now();
      if (Clock::now() > (hung_up_ ? *hung_up_ + kHurriedPatience : deadline)) return false;
      std::this_thread::sleep_for(1ms);
    }
    return true;
  }

  // Runs the control program, and returns what went wrong, if anything.
  std::optional<std::string> control(Words words, std::string_view input) {
    // Files, not pipes: the daemon inherits them, and must never block or get SIGPIPE.
    const Descriptor in(check_errno(memfd_create("mps", MFD_CLOEXEC), "create a memory file"));
    const Descriptor out(check_errno(memfd_create("mps", MFD_CLOEXEC), "create a memory file"));
    check_errno(pwrite(in.get(), input.data(), input.size(), 0), "fill a memory file");
    words.insert(words.begin(), control_);
    const pid_t pid = Program(words).spawn([&] {
      dup2(in.get(), STDIN_FILENO);
      dup2(out.get(), STDOUT_FILENO);
      dup2(out.get(), STDERR_FILENO);
    });

    int status = 0;
    if (!await([&] { return waitpid(pid, &status, WNOHANG) != 0; })) return "did not answer";
    if (status == 0) return std::nullopt;
    std::array<char, 200> text{};
    check_errno(pread(out.get(), text.data(), text.size() - 1, 0), "read a memory file");
    const std::string words_said = split(text.data(), '\n').front();
    return fmt::format("failed with status {}{}{}", shell_status(status),
                       words_said.empty() ? "" : ": ", words_said);
  }

  int launcher_;
  fs::path control_;
  fs::path folder_;
  std::optional<Clock::time_point> hung_up_;
};

// The keeper's life. The job's own keeper shares the launcher's end of the socket, so a hang-up
// also means that the daemon's clients are gone.
int keep_daemon(int launcher, const fs::path& folder) {
  const auto report = [&](char kind, const std::string& text) {
    const std::string message = kind + text;
    send(launcher, message.data(), message.size(), MSG_NOSIGNAL);
  };
  try {
    Daemon daemon(launcher);
    if (daemon.should_join_another()) {
      report(kReused, "");
      return 0;
    }
    daemon.start(folder);
    report(kStarted, "");
    pollfd job_over{launcher, POLLIN, 0};
    while (poll(&job_over, 1, -1) < 0) {
    }
    daemon.quit();
  } catch (const std::exception& error) {
    report(kFailed, error.what());
  }
  return 0;
}

// The keeper, as the launcher sees it. Each tidies up if the other is killed, so the launcher names
// the folder and adopts the daemon.
class Keeper {
 public:
  Keeper() {
    std::array<int, 2> ends{};
    check_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
                "create a socket pair");
    socket_ = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    adopt_orphans();
    pid_ = start_keeper("mps-keeper", [&] {
      socket_ = {};
      return keep_daemon(far_end.get(), folder_);
    });
  }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() {
    socket_ = {};
    if (pid_ > 0) reap();
  }

  const fs::path& folder() const { return folder_; }

  std::string await_report() {
    std::array<char, 1024> text{};
    if (recv(socket_.get(), text.data(), text.size() - 1, 0) > 0) return text.data();
    return kFailed + std::string("its keeper process died");
  }

  // Gives the daemon ample time to quit, where the destructor hurries it.
  void finish() {
    send(socket_.get(), "q", 1, MSG_NOSIGNAL);
    reap();
  }

 private:
  void reap() noexcept {
    int status = 0;
    waitpid(std::exchange(pid_, -1), &status, 0);
    if (!WIFSIGNALED(status)) return;
    report_errors([&] {
      kill_descendants(bystanders_);
      fs::remove_all(folder_);
      return 0;
    });
  }

  const std::vector<pid_t> bystanders_ = descendants();
  const fs::path folder_ = choose_folder();
  Descriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace

int with_gpu_sharing(const Settings& settings, std::optional<int> processes,
                     const std::function<int()>& job) {
  const auto explain = [&](std::string_view text) {
    if (settings.verbose) say(text);
  };
  if (!settings.mps || processes == 1) return job();
  const int gpus = count_visible_gpus();
  explain(fmt::format("visible GPUs: {}", gpus));
  if (gpus == 0 || (processes && *processes <= gpus)) return job();
  if (processes > gpus * kMostClientsPerGpu) {
    explain(fmt::format("no MPS: it serves at most {} processes on a GPU", kMostClientsPerGpu));
    return job();
  }

  Keeper keeper;
  const std::string report = keeper.await_report();
  if (report[0] == kStarted) {
    announce(keeper.folder());
    explain("started a private MPS daemon in " + keeper.folder().string());
  } else if (report[0] == kReused) {
    explain("using the MPS daemon that runs already");
  } else {
    say(fmt::format(
        "warning: cannot start NVIDIA's MPS daemon: {}. Processes that share a GPU will take "
        "turns, which is slow. Check the driver's tools, or set SUNDOG_MPS=off to go without",
        report.substr(1)));
  }
  const int status = job();
  if (status == 0) keeper.finish();
  return status;
}

}  // namespace sundog::tools
