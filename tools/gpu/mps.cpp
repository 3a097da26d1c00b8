#include "gpu/mps.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>
#include <random>

#include "base/log.h"
#include "gpu/count.h"
#include "gpu/mps_daemon.h"
#include "process/family.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;

constexpr int kMostClientsPerGpu = 48;  // MPS refuses any more

// The keeper's one report to the launcher starts with one of these.
constexpr char kReused = 'r';
constexpr char kStarted = 's';
constexpr char kFailed = 'f';  // and goes on with the reason

// Not under TMPDIR, which may be too long for the address of a socket.
fs::path choose_folder() {
  std::random_device random;
  return fmt::format("/tmp/sundog-mps-{:08x}{:08x}", random(), random());
}

// The keeper's life. The job's own keeper shares the launcher's end of the socket, so a hang-up
// also means that the daemon's clients are gone.
int keep_daemon(int launcher, const fs::path& folder, bool is_watched) {
  constexpr int kWatchMilliseconds = 50;
  const auto report = [&](char kind, const std::string& text) {
    const std::string message = kind + text;
    send(launcher, message.data(), message.size(), MSG_NOSIGNAL);
  };
  try {
    MpsDaemon daemon(launcher);
    if (daemon.should_join_another()) {
      report(kReused, "");
      return 0;
    }
    daemon.start(folder);
    report(kStarted, "");
    pollfd job_over{launcher, POLLIN, 0};
    while (poll(&job_over, 1, is_watched ? kWatchMilliseconds : -1) <= 0) {
      if (is_watched && daemon.replace_if_faulted()) {
        say("warning: a kernel has faulted, or its process was killed. Under MPS that ends the GPU "
            "work of every process that runs now; later ones are not affected. To find the "
            "cause, keep processes apart with SUNDOG_MPS=off");
      }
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
  explicit Keeper(bool is_watched) {
    std::array<int, 2> ends{};
    check_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
                "create a socket pair");
    socket_ = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    adopt_orphans();
    pid_ = start_keeper("mps-keeper", [&] {
      socket_ = {};
      return keep_daemon(far_end.get(), folder_, is_watched);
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

  // A job whose processes are known in advance starts none after a fault.
  Keeper keeper(/*is_watched=*/!processes);
  const std::string report = keeper.await_report();
  if (report[0] == kStarted) {
    announce_mps(keeper.folder());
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
