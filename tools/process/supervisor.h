#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "process/family.h"
#include "process/program.h"

namespace sundog::tools {

// How a job ended: the launcher's exit status, and what it says, if anything.
struct Verdict {
  int status = 0;
  std::string reason;
};

// Starts the members of a job, passes signals on to them, and ends them and all their descendants
// once one fails, all have exited or the launcher dies.
//
//   launcher ── job-keeper ─┬─ member
//                           └─ member ── its children
//
// The supervisor lives in the keeper. Members join the launcher's process group, so that to a
// terminal they are the command that the user typed: they can read it, and Ctrl-Z stops them.
class Supervisor {
 public:
  // What the job needs done while its members run.
  struct Service {
    int fd = -1;
    std::function<void()> on_readable;
    std::function<void(int member)> on_exit;
  };

  // Called by the launcher. Runs `job` in a keeper, and returns its status.
  static int launch(const std::function<int(Supervisor&)>& job);

  pid_t launcher() const { return launcher_; }

  // Members count from 0 in the order of these calls. Messages call this one `name`.
  void start(std::string name, Program& program, const std::function<void()>& prepare);

  // Ends the job after a moment's grace. The first verdict stands.
  void end(Verdict verdict);

  // Returns once no process of the job is left.
  Verdict wait(const Service& service, std::optional<std::chrono::milliseconds> timeout);

  // Whether the launcher has died or has been told to stop, so that nothing should be waited for.
  bool interrupted();

 private:
  enum class Stage { kRunning, kGrace, kTerminating, kOver };
  struct Member {
    int index;
    std::string name;
  };

  Supervisor(pid_t launcher, pid_t group);

  void enter(Stage stage);
  void take_signals(const Service& service);
  void pass_on(int signal, bool from_terminal);
  bool reap(pid_t wanted, const Service& service);
  void judge(const Member& member, int wait_status);
  Verdict timeout_verdict(std::chrono::milliseconds timeout) const;

  pid_t launcher_;
  pid_t group_;
  Descriptor signals_;
  std::map<pid_t, Member> members_;  // those that still run
  Stage stage_ = Stage::kRunning;
  std::optional<Clock::time_point> stage_end_;
  std::optional<Clock::time_point> first_interrupt_;
  Verdict verdict_;
};

}  // namespace sundog::tools
