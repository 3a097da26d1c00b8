#include "exec/exec.h"

#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "base/log.h"
#include "common/home.h"
#include "gpu/mps.h"
#include "process/supervisor.h"

namespace sundog::tools {
namespace {

// Only a preloaded library beats one that a program finds by its RPATH, as PyTorch does NCCL.
// LD_PRELOAD splits at spaces and knows no quotes, and a bare name there would follow that RPATH
// too. So a folder with a space goes by a descriptor, which must stay open while the command runs.
Descriptor preload(std::filesystem::path library) {
  Descriptor folder;
  if (library.native().find(' ') != std::string::npos) {
    folder = Descriptor(check_errno(open(library.parent_path().c_str(), O_PATH | O_CLOEXEC),
                                    "open Sundog's library folder"));
    library = fmt::format("/proc/{}/fd/{}", getpid(), folder.get()) / library.filename();
  }
  setenv("LD_PRELOAD", with_first("LD_PRELOAD", library).c_str(), 1);
  return folder;
}

// How many ranks a launcher's options ask for, if it is a known one. An option of the program's
// that looks the same only adds to that, which at worst starts MPS in vain.
std::optional<int> count_ranks(const Words& command) {
  const auto is_among = [](std::string_view word, std::string_view list) {
    return std::ranges::count(words_of(list), word) != 0;
  };
  if (!is_among(std::filesystem::path(command[0]).stem().string(),
                "mpirun mpiexec oshrun srun torchrun"))
    return {};
  int ranks = 0;
  for (std::size_t i = 1; i < command.size(); i++) {
    const Words parts = split(command[i], '=');
    if (!is_among(parts[0], "-n -np --np --ntasks --nproc-per-node --nproc_per_node")) continue;
    const auto count = parse_number(parts.size() > 1         ? parts[1]
                                    : i + 1 < command.size() ? command[i + 1]
                                                             : "");
    if (!count) return {};
    ranks += *count;
  }
  return ranks > 1 ? std::optional(ranks) : std::nullopt;  // a lone process may start others
}

}  // namespace

int exec(const Words& command) {
  if (command.empty()) {
    fail(Cause::kArgument, "name a command to run, as in `sundog exec mpirun -np 4 ./a.out`");
  }
  const Settings settings = Settings::from_environment();
  const std::filesystem::path nccl = find_home() / "lib/libnccl.so.2";
  const std::filesystem::path hooks = find_home() / "lib/libsundog_preload.so";
  // The loader would shrug, and the job would run on some other NCCL.
  for (const auto& library : {nccl, hooks}) {
    if (!exists(library))
      fail(Cause::kUsage, "{} is missing; build Sundog again", library.string());
  }
  Program program(command);
  return with_gpu_sharing(settings, count_ranks(command), [&] {
    return Supervisor::launch([&](Supervisor& supervisor) {
      const std::array folders{preload(hooks), preload(nccl)};
      supervisor.start(quote(command[0]), program, [] {});
      const Verdict verdict = supervisor.wait({}, std::nullopt);
      if (!verdict.reason.empty()) say(verdict.reason);
      return verdict.status;
    });
  });
}

}  // namespace sundog::tools
