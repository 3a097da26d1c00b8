#include "process/program.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

#include "base/log.h"
#include "base/settings.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

bool is_path(const std::string& name) { return name.find('/') != std::string::npos; }

bool is_executable(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

[[noreturn]] void refuse(int status, const std::string& name, std::string_view reason) {
  throw StartError(status, fmt::format("cannot run {}: {}", quote(name), reason));
}

[[noreturn]] void explain_absence(const std::string& name) {
  std::error_code ignored;
  if (!is_path(name)) {
    const std::string remedy = is_executable(name)
                                   ? "for the one in this folder, write " + quote("./" + name)
                                   : "check the name, or give its path";
    refuse(kNotFound, name, "it is not on the PATH; " + remedy);
  }
  if (!fs::exists(name, ignored)) {
    refuse(kNotFound, name, "there is no such file; check the path, or build it first");
  }
  if (fs::is_directory(name, ignored)) {
    refuse(kNotExecutable, name, "it is a folder; name a program");
  }
  refuse(kNotExecutable, name,
         "it is not executable; compile it with `sundog cc`, or use `chmod +x` on a script");
}

}  // namespace

int report_errors(const std::function<int()>& work) {
  try {
    return work();
  } catch (const StartError& error) {
    say(error.what());
    return error.status();
  } catch (const Error& error) {
    say(error.what());
    return error.cause() == Cause::kArgument ? 2 : 1;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

std::optional<fs::path> find_executable(const std::string& name) {
  if (is_path(name)) return is_executable(name) ? std::optional(name) : std::nullopt;
  for (const std::string& folder : split(environment("PATH").value_or("/usr/bin:/bin"), ':')) {
    const fs::path file = fs::path(folder.empty() ? "." : folder) / name;
    if (is_executable(file)) return file;
  }
  return std::nullopt;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  check_errno(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Program::Program(Words words) : words_(std::move(words)) {
  const std::optional<fs::path> file = find_executable(words_.at(0));
  if (!file) explain_absence(words_[0]);
  file_ = *file;
}

void Program::exec() const { reject(try_exec()); }

pid_t Program::spawn(const std::function<void()>& prepare) {
  std::optional<Pipe> exec_error;
  if (!has_started_) exec_error.emplace();
  const pid_t parent = getpid();
  const pid_t child = check_errno(fork(), "start a process (see ulimit -u)");
  if (child == 0) {
    _exit(report_errors([&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) return 1;
      prepare();
      sigset_t none;
      sigemptyset(&none);
      sigprocmask(SIG_SETMASK, &none, nullptr);
      const int error = try_exec();
      if (!exec_error || write(exec_error->writer.get(), &error, sizeof error) < 0) reject(error);
      return kNotExecutable;
    }));
  }
  if (exec_error) {
    exec_error->writer = {};
    if (int error = 0; read(exec_error->reader.get(), &error, sizeof error) > 0) {
      waitpid(child, nullptr, 0);
      reject(error);
    }
  }
  has_started_ = true;
  return child;
}

// Returns only on failure, with errno.
int Program::try_exec() const {
  Words words = words_;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(file_.c_str(), argv.data());
  return errno;
}

void Program::reject(int error) const {
  std::string reason = std::generic_category().message(error);
  if (error == ENOENT) reason = "its interpreter is missing; check its #! line, or rebuild it here";
  if (error == ENOEXEC) reason = "it is no program for this machine; a script needs a #! line";
  refuse(kNotExecutable, words_[0], reason);
}

}  // namespace sundog::tools
