#include "exec/exec.h"

#include <cstdlib>

#include "base/log.h"
#include "common/home.h"
#include "gpu/mps.h"
#include "process/supervisor.h"

namespace sundog::tools {
namespace {

// Only a preloaded library beats one that a program finds by its RPATH, as PyTorch does NCCL.
void preload(const std::filesystem::path& library) {
  std::string entry = library;
  // LD_PRELOAD splits at spaces and knows no quotes, but the search path does not split there.
  if (entry.find(' ') != std::string::npos) {
    entry = library.filename();
    setenv("LD_LIBRARY_PATH", with_first("LD_LIBRARY_PATH", library.parent_path()).c_str(), 1);
  }
  setenv("LD_PRELOAD", with_first("LD_PRELOAD", entry).c_str(), 1);
}

}  // namespace

int exec(const Words& command) {
  if (command.empty()) {
    fail(Cause::kArgument, "name a command to run, as in `sundog exec mpirun -np 4 ./a.out`");
  }
  const Settings settings = Settings::from_environment();
  const std::filesystem::path nccl = find_home() / "lib/libnccl.so.2";
  // The loader would shrug, and the job would run on some other NCCL.
  if (!exists(nccl)) fail(Cause::kUsage, "{} is missing; build Sundog again", nccl.string());
  Program program(command);
  return with_gpu_sharing(settings, std::nullopt, [&] {
    return Supervisor::launch([&](Supervisor& supervisor) {
      supervisor.start(quote(command[0]), program, [&] { preload(nccl); });
      const Verdict verdict = supervisor.wait({}, std::nullopt);
      if (!verdict.reason.empty()) say(verdict.reason);
      return verdict.status;
    });
  });
}

}  // namespace sundog::tools
