#include "bootstrap/launcher_env.h"

#include <array>

#include "base/blocks.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

namespace sundog::bootstrap {
namespace {

std::optional<int> number_in(const char* variable) {
  return parse_number(environment(variable).value_or(""));
}

// The shells of sbatch and salloc have SLURM_NTASKS too, but no step id or one of the reserved
// ones just below 2^32.
bool in_srun_step() { return number_in("SLURM_STEP_ID").has_value(); }

// `local` names the variable, if any, that counts the ranks on this node.
std::optional<LauncherEnv> read(std::string_view launcher, const char* variable, const char* local,
                                std::string_view remedy) {
  const std::optional<int> size = launcher_number(variable);
  if (!size) return std::nullopt;
  const std::optional<int> here = local != nullptr ? number_in(local) : std::nullopt;
  return LauncherEnv{launcher, variable, *size, remedy,
                     here ? std::optional(*here < *size) : std::nullopt};
}

std::optional<bool> srun_spans_nodes() {
  const std::optional<int> nodes = number_in("SLURM_STEP_NUM_NODES");
  return nodes ? std::optional(*nodes > 1) : std::nullopt;
}

std::optional<LauncherEnv> srun_env() {
  if (!in_srun_step()) return std::nullopt;
  constexpr std::string_view kRemedy = "give srun --mpi=pmix or --mpi=pmi2";
  auto step = read("srun", "SLURM_STEP_NUM_TASKS", nullptr, kRemedy);
  if (!step) step = read("srun", "SLURM_NTASKS", nullptr, kRemedy);
  if (step) step->spans_nodes = srun_spans_nodes();
  return step;
}

std::optional<LauncherEnv> open_mpi_env() {
  return read("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
              "use Open MPI 4 or later, and start the program from it directly");
}

std::optional<LauncherEnv> hydra_port_env() {
  if (!environment("PMI_PORT")) return std::nullopt;
  return read("Hydra", "MPI_LOCALNRANKS", nullptr, "leave out mpiexec's -pmi-port");
}

}  // namespace

std::optional<int> launcher_number(const char* variable) {
  const std::optional<std::string_view> text = environment(variable);
  if (!text) return std::nullopt;
  if (const std::optional<int> number = parse_number(*text)) return number;
  fail(Cause::kArgument, "{}=\"{}\" is not a number from 0 up; leave it for the launcher to set",
       variable, *text);
}

std::optional<LauncherEnv> torchrun_env() {
  if (!environment("RANK")) return std::nullopt;
  return read("torchrun", "WORLD_SIZE", "LOCAL_WORLD_SIZE",
              "initialise from a unique id that the program passes round");
}

std::optional<LauncherEnv> pmi_env() {
  auto found = read("a PMI launcher (Hydra, srun or `sundog run`)", "PMI_SIZE", "MPI_LOCALNRANKS",
                    "see that no wrapper closes the socket PMI_FD");
  // Hydra may itself have been spread by srun, so Slurm's word counts only without Hydra's.
  // `sundog run` gives Hydra's where there are pretend nodes.
  if (found && !found->spans_nodes) found->spans_nodes = srun_spans_nodes();
  if (found && !found->spans_nodes && environment("SUNDOG_JOB")) found->spans_nodes = false;
  return found;
}

std::optional<LauncherEnv> launcher_env() {
  constexpr std::array kInnermostFirst{torchrun_env, open_mpi_env, pmi_env, hydra_port_env,
                                       srun_env};
  for (const auto look : kInnermostFirst) {
    if (auto found = look()) return found;
  }
  return std::nullopt;
}

// `sundog run` names the node. `sundog exec` can give only their number, as another launcher makes
// the ranks.
std::optional<int> pretend_node() {
  if (const std::optional<int> node = launcher_number("SUNDOG_PRETEND_NODE")) return node;
  const std::optional<int> nodes = launcher_number("SUNDOG_PRETEND_NODES");
  if (nodes.value_or(0) < 2) return std::nullopt;
  for (const auto& [rank_variable, size_variable] :
       {std::pair("LOCAL_RANK", "LOCAL_WORLD_SIZE"),
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}}) {
    const std::optional<int> rank = number_in(rank_variable);
    const std::optional<int> size = number_in(size_variable);
    if (!rank || !size) continue;
    if (*nodes <= *size) return Blocks{*size, *nodes}.node_of(*rank);
    fail(Cause::kArgument, "{} ranks leave some of the {} pretend nodes empty; use fewer --nodes",
         *size, *nodes);
  }
  fail(Cause::kUsage,
       "--nodes cannot tell which rank this process is; start it by torchrun or mpirun, or set "
       "LOCAL_RANK and LOCAL_WORLD_SIZE");
}

bool srun_serves_pmi() { return in_srun_step() && !environment("MPI_LOCALNRANKS"); }

void require_alone(const std::optional<LauncherEnv>& announced) {
  if (!announced || announced->size <= 1) return;
  fail(Cause::kUsage,
       "{} announces {} ranks ({}={}) but offers this process no way to reach the others; {}, or "
       "use `sundog run -n {}`. If this process is meant to run alone, as a PE's child is, start "
       "it with `sundog run -n 1`",
       announced->launcher, announced->size, announced->variable, announced->size,
       announced->remedy, announced->size);
}

bool launcher_uses_one_node() {
  const std::optional<LauncherEnv> announced = launcher_env();
  return announced && announced->size > 1 && !environment("SUNDOG_PRETEND_NODES") &&
         !announced->spans_nodes.value_or(true);
}

}  // namespace sundog::bootstrap
