#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"
#include "common/shell.h"

namespace sundog::tools {

// A program could not be started. The status is a shell's: 127 if it is missing, else 126.
class StartError : public Error {
 public:
  StartError(int status, const std::string& message)
      : Error(Cause::kArgument, message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// Runs `work` and returns its exit status. If it throws, says why and returns a failing status.
int report_errors(const std::function<int()>& work);

// The executable file that a shell would run for `name`.
std::optional<std::filesystem::path> find_executable(const std::string& name);

struct Pipe {
  Pipe();  // both ends close on exec
  Descriptor reader;
  Descriptor writer;
};

// An executable file and its arguments. No shell ever sees them.
class Program {
 public:
  // Throws StartError unless the first word names an executable file.
  explicit Program(Words words);

  // Replaces this process.
  [[noreturn]] void exec() const;

  // Starts a child that runs `prepare` and then the program, and dies with this process. The first
  // call waits for the exec and throws StartError if that fails; later ones need not wait.
  // This process must have only one thread.
  pid_t spawn(const std::function<void()>& prepare);

 private:
  int try_exec() const;
  [[noreturn]] void reject(int error) const;

  Words words_;
  std::filesystem::path file_;
  bool has_started_ = false;
};

}  // namespace sundog::tools
