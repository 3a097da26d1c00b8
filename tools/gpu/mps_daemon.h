// A private MPS daemon, as the process that keeps it sees it. The daemon and its servers are that
// process's only descendants, which is how they are found when they do not quit.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "process/program.h"

namespace sundog::tools {

// Tells the processes that start from now on of the daemon that was started in this folder.
void announce_mps(const std::filesystem::path& folder);

class MpsDaemon {
 public:
  // There is less patience once the far end of the socket `launcher` has hung up.
  explicit MpsDaemon(int launcher);
  MpsDaemon(const MpsDaemon&) = delete;
  MpsDaemon& operator=(const MpsDaemon&) = delete;
  ~MpsDaemon();

  // A kernel's fault ends every client of its daemon, so a job keeps out of one that it was not
  // sent to. But a GPU in exclusive mode has room for no second.
  bool should_join_another();
  // Makes the folder, which goes with this object.
  void start(const std::filesystem::path& folder);
  // After a fault a server takes no new client until all its old ones have left, which the parent
  // process of a test suite never does. So later processes are sent to a new daemon.
  bool replace_if_faulted();
  void quit();

 private:
  void start_next();
  bool has_faulted();
  // Whether `done` came true in time.
  bool await(const std::function<bool()>& done);
  pid_t spawn_control(Words words, std::string_view input, int output) const;
  // What the control program says. It throws if that fails.
  std::string control(Words words, std::string_view input);

  int launcher_;
  std::filesystem::path control_;
  std::filesystem::path folder_;
  int started_ = 0;
  std::uintmax_t log_bytes_ = 0;
  std::optional<Clock::time_point> hung_up_;
};

}  // namespace sundog::tools
