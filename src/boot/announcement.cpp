#include "boot/announcement.h"

#include <array>
#include <charconv>

#include "base/error.h"
#include "base/settings.h"
#include "boot/host.h"

namespace sundog::boot {
namespace {

std::optional<int> parse_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

// The shells of sbatch and salloc have SLURM_NTASKS too, but no step id or one of the reserved
// ones just below 2^32.
bool in_srun_step() { return parse_number(environment("SLURM_STEP_ID").value_or("")).has_value(); }

std::optional<Announcement> read(std::string_view launcher, const char* variable,
                                 std::string_view remedy) {
  const std::optional<int> size = announced_number(variable);
  if (!size) return std::nullopt;
  return Announcement{launcher, variable, *size, remedy};
}

std::optional<Announcement> srun_announcement() {
  if (!in_srun_step()) return std::nullopt;
  constexpr std::string_view kRemedy = "give srun --mpi=pmix or --mpi=pmi2";
  const auto step = read("srun", "SLURM_STEP_NUM_TASKS", kRemedy);
  return step ? step : read("srun", "SLURM_NTASKS", kRemedy);
}

std::optional<Announcement> open_mpi_announcement() {
  return read("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE",
              "use Open MPI 4 or later, and start the program from it directly");
}

std::optional<Announcement> hydra_port_announcement() {
  if (!environment("PMI_PORT")) return std::nullopt;
  return read("Hydra", "MPI_LOCALNRANKS", "leave out mpiexec's -pmi-port");
}

}  // namespace

std::optional<int> announced_number(const char* variable) {
  const std::optional<std::string_view> text = environment(variable);
  if (!text) return std::nullopt;
  if (const std::optional<int> number = parse_number(*text)) return number;
  fail(Cause::kArgument, "{}=\"{}\" is not a number from 0 up; leave it for the launcher to set",
       variable, *text);
}

std::optional<Announcement> torchrun_announcement() {
  if (!environment("RANK")) return std::nullopt;
  return read("torchrun", "WORLD_SIZE",
              "initialise from a unique id that the program passes round");
}

std::optional<Announcement> pmi_announcement() {
  return read("a PMI launcher (Hydra, srun or `sundog run`)", "PMI_SIZE",
              "see that no wrapper closes the socket PMI_FD");
}

std::optional<Announcement> announcement() {
  constexpr std::array kInnermostFirst{torchrun_announcement, open_mpi_announcement,
                                       pmi_announcement, hydra_port_announcement,
                                       srun_announcement};
  for (const auto look : kInnermostFirst) {
    if (auto found = look()) return found;
  }
  return std::nullopt;
}

bool srun_serves_pmi() { return in_srun_step() && !environment("MPI_LOCALNRANKS"); }

void require_alone(const std::optional<Announcement>& announced) {
  if (!announced || announced->size <= 1) return;
  fail(Cause::kUsage,
       "{} announces {} ranks ({}={}) but offers this process no way to reach the others; {}, or "
       "use `sundog run -n {}`. If this process is meant to run alone, as a PE's child is, start "
       "it with `sundog run -n 1`",
       announced->launcher, announced->size, announced->variable, announced->size,
       announced->remedy, announced->size);
}

void require_one_host(int size) {
  // Hydra may itself have been spread by srun, so Slurm's word counts only without Hydra's.
  if (const std::optional<int> local = announced_number("MPI_LOCALNRANKS")) {
    if (*local < size) refuse_several_hosts(fmt::format("{} of {} are on this one", *local, size));
  } else if (const int nodes = announced_number("SLURM_STEP_NUM_NODES").value_or(1); nodes > 1) {
    refuse_several_hosts(fmt::format("srun gave them {} nodes", nodes));
  }
}

}  // namespace sundog::boot
