#include "bench/bench.h"

#include <sched.h>

#include <algorithm>
#include <array>

#include "base/settings.h"
#include "common/home.h"
#include "common/svg.h"
#include "gpu/count.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

// Whether a launcher has started several copies of this command, which are then the PEs.
bool is_a_rank() {
  if (environment("SLURM_PTY_PORT")) return false;  // the shell of `srun --pty`
  return std::ranges::any_of(
      std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
      [](const char* size) { return environment(size).value_or("1") != "1"; });
}

int usual_pes_of_a_node() {
  const int gpus = count_visible_gpus();
  if (gpus > 0) return gpus == 1 ? 4 : gpus;
  cpu_set_t allowed;
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
  return std::clamp(cpus, 2, 4);
}

}  // namespace

int benchmark(const bench::Request& request, RunOptions job) {
  // Only the PEs can tell whether they have a GPU. Other mistakes need no job to find them.
  const bench::Plan checked(request, /*on_gpu=*/true);
  job.command = {find_home() / "libexec/sundog-bench"};
  append(job.command, request.to_words());
  if (is_a_rank()) {
    if (job.pes > 0 || job.nodes > 1 || !job.hosts.empty() || job.timeout) {
      fail(Cause::kArgument,
           "a launcher has started the PEs already; leave out -n, --nodes, --hosts and --timeout");
    }
    Program(job.command).exec();
  }
  if (!request.svg.empty()) require_writable(request.svg);
  if (job.pes == 0) {
    // Pretend nodes share this machine, and other hosts are taken to be like it.
    job.pes = std::max(usual_pes_of_a_node() * std::max<int>(job.hosts.size(), 1), job.nodes);
  }
  return run(job);
}

}  // namespace sundog::tools
