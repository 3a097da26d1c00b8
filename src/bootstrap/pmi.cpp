#include "bootstrap/pmi.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>

#include "base/error.h"
#include "base/settings.h"
#include "bootstrap/absence.h"
#include "bootstrap/launcher_env.h"
#include "bootstrap/missing_rank_probe.h"
#include "bootstrap/mpi.h"
#include "bootstrap/pmi_relay.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kFinalizeTimeout(5);
constexpr std::size_t kMaxLineBytes = 65536;

// Tells a socket from whatever is given its number after it has been closed.
std::optional<ino_t> socket_identity(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

// The value of `key` in a line such as "cmd=get_result rc=0 value=1f".
std::optional<std::string_view> field(std::string_view line, std::string_view key) {
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find(' '));
    if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) {
      return word.substr(key.size() + 1);
    }
    line.remove_prefix(std::min(word.size() + 1, line.size()));
  }
  return std::nullopt;
}

bool succeeded(std::string_view reply) { return field(reply, "rc").value_or("0") == "0"; }

std::string value_in(std::string_view reply) {
  return std::string(field(reply, "value").value_or(""));
}

class Pmi final : public Connection {
 public:
  Pmi(int fd, int rank, int size, bool spans_nodes)
      : fd_(fd),
        identity_(socket_identity(fd)),
        rank_(rank),
        size_(size),
        spans_nodes_(spans_nodes) {}

  std::string_view name() const override { return "PMI-1"; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool spans_nodes(milliseconds /*timeout*/) override { return spans_nodes_; }

 private:
  std::string exchange(const std::string& key, const std::string& value,
                       milliseconds timeout) override {
    if (size_ == 1) return value;
    if (socket_identity(fd_) != identity_ || mpi_use_of_pmi() == MpiStage::kFinalized) {
      fail(Cause::kUsage,
           "the connection to the launcher (PMI_FD={}) has been closed, as MPI_Finalize does; "
           "initialise Sundog before that",
           fd_);
    }
    if (store_.empty()) open(timeout);
    if (rank_ == 0) {
      ask(fmt::format("put kvsname={} key={} value={}", store_, key, value), "put_result", timeout);
    }
    // `sundog run` holds a get until the key is put, and the rendezvous then names absent PEs.
    if (!sundog_run_) await_others(key, "barrier_in", "barrier_out", timeout);
    if (rank_ == 0) return value;

    const std::string get = fmt::format("get kvsname={} key={}", store_, key);
    if (!sundog_run_) return value_in(ask(get, "get_result", timeout));
    const std::string reply = await_others(key, get, "get_result", timeout);
    if (!succeeded(reply)) {
      fail(Cause::kPeer,
           "PE 0 ended, or skipped this call, before it told the others where to meet; all {} PEs "
           "must make this call",
           size_);
    }
    return value_in(reply);
  }

  void finalize() override {
    // Once MPICH has joined the conversation, it is for MPI_Finalize to end it.
    if (store_.empty() || socket_identity(fd_) != identity_) return;
    if (mpi_use_of_pmi() != MpiStage::kUnused) return;
    ask("finalize", "finalize_ack", kFinalizeTimeout);
  }

  void open(milliseconds timeout) {
    std::string hello = ask("init pmi_version=1 pmi_subversion=1", "response_to_init", timeout);
    const std::string reply = ask("get_my_kvsname", "my_kvsname", timeout);
    store_ = field(reply, "kvsname").value_or("");
    // The variable alone would also be found under another launcher that `sundog run` started.
    sundog_run_ = store_ == fmt::format("sundog_{}", environment("SUNDOG_JOB").value_or(""));
    if (!sundog_run_ && srun_serves_pmi()) {
      behind_relay_ = relay_second_init(fd_, std::move(hello));
      identity_ = socket_identity(fd_);
    }
  }

  int socket() const { return behind_relay_ ? behind_relay_.get() : fd_; }

  // As `ask`, where the answer comes only once other PEs have done their part for `key`.
  std::string await_others(std::string_view key, std::string_view command,
                           std::string_view expected, milliseconds timeout) {
    // Pretend nodes answer each other's roll call.
    const MissingRankProbe roll_call(fmt::format("{} {}", store_, key), rank_, size_,
                                     spans_nodes_ && !sundog_run_);
    send(command, timeout);
    std::optional<std::string> reply;
    roll_call.await(timeout, [&](Deadline until) {
      reply = receive(expected, until);
      return reply.has_value();
    });
    return std::move(reply).value_or("");
  }

  std::string ask(std::string_view command, std::string_view expected, milliseconds timeout) {
    send(command, timeout);
    std::optional<std::string> reply = receive(expected, deadline_after(timeout));
    if (!reply) fail_silent(timeout);
    if (!succeeded(*reply)) fail_unexpected(*reply, expected);
    return std::move(*reply);
  }

  void send(std::string_view command, milliseconds timeout) const {
    const std::string line = fmt::format("cmd={}\n", command);
    std::string_view unsent = line;
    const Transfer transfer = send_all(socket(), unsent, deadline_after(timeout));
    if (transfer == Transfer::kHungUp) fail_hung_up();
    if (transfer == Transfer::kTimedOut) fail_silent(timeout);
  }

  // The next line, which must be of the kind `expected`, or nothing by the deadline.
  std::optional<std::string> receive(std::string_view expected, Deadline deadline) {
    while (inbox_.find('\n') == std::string::npos && inbox_.size() < kMaxLineBytes) {
      const Transfer transfer = receive_some(socket(), inbox_, deadline);
      if (transfer == Transfer::kHungUp) fail_hung_up();
      if (transfer == Transfer::kTimedOut) return std::nullopt;
    }
    std::string line = inbox_.substr(0, inbox_.find('\n'));
    inbox_.erase(0, line.size() + 1);
    if (field(line, "cmd") != expected) fail_unexpected(line, expected);
    return line;
  }

  [[noreturn]] void fail_unexpected(std::string_view line, std::string_view expected) const {
    fail(Cause::kSystem,
         "the launcher (PMI_FD={}) said \"{:.200}\" where a successful {} was due; look for a "
         "message from it, or try another, such as `sundog run`",
         fd_, line, expected);
  }

  [[noreturn]] void fail_hung_up() const {
    fail(Cause::kSystem, "the launcher (PMI_FD={}) hung up; look for a message from it", fd_);
  }

  [[noreturn]] void fail_silent(milliseconds timeout) const {
    fail(Cause::kSystem,
         "the launcher (PMI_FD={}) did not answer within {}; see whether it is stopped", fd_,
         format_seconds(timeout));
  }

  const int fd_;  // never closed here, since MPI_Init may yet want it
  std::optional<ino_t> identity_;
  Descriptor behind_relay_;  // the launcher's socket, if a relay has taken its place in fd_
  const int rank_;
  const int size_;
  const bool spans_nodes_;
  std::string store_;  // the name of the job's key-value store, once the conversation is open
  bool sundog_run_ = false;
  std::string inbox_;
};

}  // namespace

std::shared_ptr<Connection> claim_pmi() {
  const std::optional<int> fd = launcher_number("PMI_FD");
  // A descriptor that closes on exec was opened here, and only happens to have that number.
  if (!fd || !socket_identity(*fd) || fcntl(*fd, F_GETFD) != 0) return nullptr;
  const std::optional<int> rank = launcher_number("PMI_RANK");
  const std::optional<int> size = launcher_number("PMI_SIZE");
  if (!rank || !size || *rank >= *size) {
    fail(Cause::kArgument,
         "PMI_RANK=\"{}\" is not a rank of PMI_SIZE=\"{}\"; leave both for the launcher to set",
         environment("PMI_RANK").value_or(""), environment("PMI_SIZE").value_or(""));
  }
  check_errno(fcntl(*fd, F_SETFD, FD_CLOEXEC), "keep PMI_FD from child processes");
  const std::optional<LauncherEnv> announced = pmi_env();
  return std::make_shared<Pmi>(*fd, *rank, *size,
                               announced && announced->spans_nodes.value_or(false));
}

}  // namespace sundog::bootstrap
