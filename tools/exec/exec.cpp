#include "exec/exec.h"

#include <array>
#include <cstdlib>
#include <span>

#include "base/log.h"
#include "common/home.h"
#include "gpu/mps.h"
#include "process/supervisor.h"

namespace sundog::tools {
namespace {

// The ranks of one program. It may have a -n of its own, so the search ends at what could be its
// name.
std::optional<int> count_ranks_of_program(std::span<const std::string> words) {
  for (std::size_t i = 0; i < words.size(); i++) {
    if (find_executable(words[i]) || words[i].ends_with(".py")) break;
    const Words parts = split(words[i], '=');
    if (parts.empty() ||
        !is_among(parts[0], "-n -np --np --ntasks --nproc-per-node --nproc_per_node")) {
      continue;
    }
    return parse_number(parts.size() > 1 ? parts[1] : i + 1 < words.size() ? words[i + 1] : "");
  }
  return {};
}

// How many ranks a launcher's options ask for, if it is a known one. Colons separate its programs.
std::optional<int> count_ranks(const Words& command) {
  if (!is_among(std::filesystem::path(command[0]).stem().string(),
                "mpirun mpiexec oshrun srun torchrun"))
    return {};
  int ranks = 0;
  for (auto end = command.begin(); end != command.end();) {
    const auto start = end + 1;
    end = std::find(start, command.end(), ":");
    const std::optional<int> count = count_ranks_of_program({start, end});
    if (!count) return {};
    ranks += *count;
  }
  return ranks > 1 ? std::optional(ranks) : std::nullopt;  // a lone process may start others
}

}  // namespace

int exec(const ExecOptions& options, const std::function<void()>& after_job) {
  const Words& command = options.command;
  if (command.empty()) {
    fail(Cause::kArgument, "name a command to run, as in `sundog exec mpirun -np 4 ./a.out`");
  }
  const Settings settings = Settings::from_environment();
  // Only a preloaded library beats one that a program finds by its RPATH, as PyTorch does NCCL.
  const std::filesystem::path nccl = library_in_home("libnccl.so.2");
  const std::filesystem::path hooks = library_in_home("libsundog_preload.so");
  Program program(command);
  const VirtualGpus gpus(options.gpus);
  if (options.nodes > 1) {
    setenv("SUNDOG_PRETEND_NODES", std::to_string(options.nodes).c_str(), 1);
    setenv("SUNDOG_INTERFACE", "=lo", 1);
  }
  const int status = with_gpu_sharing(settings, gpus.contexts_for(count_ranks(command)), [&] {
    return Supervisor::launch([&](Supervisor& supervisor) {
      const std::array folders{
          gpus.show(), preload(hooks), preload(nccl),
          options.has_nvshmem ? preload(library_in_home("libnvshmem_host.so.3")) : Descriptor()};
      supervisor.start(quote(command[0]), program, [] {});
      const Verdict verdict = supervisor.wait({}, std::nullopt);
      // As in `sundog trace -o FILE sundog run ...`, whose inner command reports for itself.
      const bool has_said_why =
          std::filesystem::path(command[0]).filename() == "sundog" && verdict.status < 128;
      if (!verdict.reason.empty() && !has_said_why) say(verdict.reason);
      after_job();
      return verdict.status;
    });
  });
  gpus.report_peaks();
  return status;
}

}  // namespace sundog::tools
