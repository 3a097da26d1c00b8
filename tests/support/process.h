#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace sundog::test {

// A path in the build tree, found from this executable so that the tree can be moved.
std::filesystem::path built(const std::filesystem::path& relative);

// Sundog keeps to loopback unless `environment` gives SUNDOG_INTERFACE a value, if only "".
struct Command {
  std::vector<std::string> words;
  std::map<std::string, std::optional<std::string>> environment = {};  // nullopt unsets
  std::string input = {};
  std::chrono::seconds limit = std::chrono::seconds(120);
};

struct Outcome {
  int status = 0;  // as a shell gives it: 128 plus the number of a signal
  bool timed_out = false;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A running command. Its process group is killed if it outlives its limit or this object.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  // Standard output so far, once it holds `lines` lines or the limit has passed.
  std::string await_lines(int lines) const;

  std::string errors_so_far() const;

  Outcome wait();

 private:
  Descriptor out_;
  Descriptor err_;
  std::chrono::steady_clock::time_point deadline_;
  pid_t pid_ = -1;
  bool reaped_ = false;
};

inline Outcome run(const Command& command) { return Process(command).wait(); }

// How many pretend nodes every job is spread over: SUNDOG_TEST_NODES, or else 1.
int pretend_nodes();

// `sundog run -n pes` on a program of the build tree.
Command job(int pes, const std::filesystem::path& program, std::vector<std::string> arguments = {});

// A folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

  // Writes a file, executable if it starts with "#!", and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace sundog::test
