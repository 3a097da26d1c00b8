#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

namespace sundog::tools {

using Clock = std::chrono::steady_clock;

// A timeout for poll: 0 once `time` has come, and -1 if there is none.
int milliseconds_until(std::optional<Clock::time_point> time);

// Makes this process the parent of any descendant whose own parent dies, so that not even a daemon
// can leave its family.
void adopt_orphans();

// `head` and every process below it, less the families of `spared`.
std::vector<pid_t> family_of(pid_t head, const std::vector<pid_t>& spared = {});

// Every process below this one, less the families of `spared`.
std::vector<pid_t> descendants(const std::vector<pid_t>& spared = {});

// Kills and reaps those processes.
void kill_descendants(const std::vector<pid_t>& spared = {});

// Whether any child is left, be it dead and not yet reaped.
bool has_children();

// Forks a keeper: a process that runs `work`, kills whatever that leaves behind, and exits with its
// status. No process can tidy up after its own SIGKILL, so the keeper is out of the way of what
// hits the launcher: it has its own name and process group, and blocks all signals.
pid_t start_keeper(const char* name, const std::function<int()>& work);

// The status that a shell gives for a result of waitpid: 128 plus the number of a fatal signal.
int shell_status(int wait_status);

}  // namespace sundog::tools
