#pragma once

#include <optional>
#include <string_view>

// What launchers say in the environment, whether or not they offer a protocol.
namespace sundog::bootstrap {

struct LauncherEnv {
  std::string_view launcher;
  const char* variable;
  int size;
  std::string_view remedy;          // for when no protocol answers
  std::optional<bool> spans_nodes;  // if it says
};

// The value of a variable that a launcher sets to a rank or a count. Throws if it is neither.
std::optional<int> launcher_number(const char* variable);

std::optional<LauncherEnv> torchrun_env();
std::optional<LauncherEnv> pmi_env();

// Nested launchers each leave their variables. This picks the one most likely to be innermost.
std::optional<LauncherEnv> launcher_env();

// Whether PMI_FD leads to Slurm, and not to a Hydra that runs inside one of its steps.
bool srun_serves_pmi();

// Refuses to be a job of one where more ranks were announced.
void require_alone(const std::optional<LauncherEnv>& announced);

// Whether a launcher started several processes, all on this node. A lone one says nothing about a
// world that starts from a unique id, as each of its PEs may have a launcher of its own.
bool launcher_uses_one_node();

// Which pretend node this process is on, if there are such.
std::optional<int> pretend_node();

}  // namespace sundog::bootstrap
