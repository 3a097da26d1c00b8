#include "support/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/error.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval(2);

// Files in place of pipes: a child never blocks on them, however much it writes.
Descriptor memory_file(const std::string& text = {}) {
  Descriptor file(check_errno(memfd_create("test", MFD_CLOEXEC), "create a memory file"));
  check_errno(pwrite(file.get(), text.data(), text.size(), 0), "fill a memory file");
  check_errno(fcntl(file.get(), F_SETFL, O_APPEND), "make a memory file append");
  return file;
}

std::string contents(const Descriptor& file) {
  std::string text(lseek(file.get(), 0, SEEK_END), '\0');
  text.resize(check_errno(pread(file.get(), text.data(), text.size(), 0), "read a memory file"));
  return text;
}

[[noreturn]] void become(Command command) {
  if (auto& interface = command.environment["SUNDOG_INTERFACE"]; !interface) interface = "=lo";
  for (const auto& [name, value] : command.environment) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  std::vector<char*> argv;
  argv.reserve(command.words.size() + 1);
  for (std::string& word : command.words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(127);
}

}  // namespace

fs::path built(const fs::path& relative) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\n--- stdout\n"
                << outcome.out << "--- stderr\n"
                << outcome.err;
}

Process::Process(const Command& command)
    : out_(memory_file()), err_(memory_file()), deadline_(Clock::now() + command.limit) {
  const Descriptor in = memory_file(command.input);
  pid_ = check_errno(fork(), "fork");
  if (pid_ != 0) return;
  setpgid(0, 0);
  dup2(in.get(), STDIN_FILENO);
  dup2(out_.get(), STDOUT_FILENO);
  dup2(err_.get(), STDERR_FILENO);
  become(command);
}

Process::~Process() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // it may not have made its group yet
  waitpid(pid_, nullptr, 0);
}

std::string Process::await_lines(int lines) const {
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    std::string text = contents(out_);
    if (std::ranges::count(text, '\n') >= lines || Clock::now() > deadline_) return text;
  }
}

std::string Process::errors_so_far() const { return contents(err_); }

Outcome Process::wait() {
  int status = 0;
  bool timed_out = false;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    timed_out = Clock::now() > deadline_;
    if (timed_out) kill(-pid_, SIGKILL);
    std::this_thread::sleep_for(kPollInterval);
  }
  reaped_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), timed_out,
          contents(out_), contents(err_)};
}

int pretend_nodes() {
  const char* count = std::getenv("SUNDOG_TEST_NODES");
  return count != nullptr ? std::stoi(count) : 1;
}

Command job(int pes, const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {built("bin/sundog"), "run", "-n", std::to_string(pes), built(program)});
  if (const int nodes = std::min(pretend_nodes(), pes); nodes > 1) {
    arguments.insert(arguments.begin() + 4, {"--nodes", std::to_string(nodes)});
  }
  return {std::move(arguments)};
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "sundog-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_errno("create a temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, const std::string& text) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file) << text;
  if (text.starts_with("#!")) fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
  return file;
}

}  // namespace sundog::test
