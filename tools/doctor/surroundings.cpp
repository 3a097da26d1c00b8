// What a process inherits: search paths, settings and limits.

#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "common/home.h"
#include "doctor/checks.h"
#include "doctor/loader.h"
#include "doctor/text.h"
#include "process/program.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

struct Hazard {
  const char* name;
  const char* value;  // null for any
  const char* effect;
  const char* remedy = nullptr;  // null to unset it
};

constexpr Hazard kHazards[] = {
    {"CUDA_LAUNCH_BLOCKING", "1",
     "makes each launch wait, so kernels that wait for each other may deadlock"},
    {"NCCL_P2P_DISABLE", "1", "keeps NVIDIA's NCCL off NVLink"},
    {"NCCL_SHM_DISABLE", "1", "keeps NVIDIA's NCCL from using shared memory"},
    {"NCCL_IB_DISABLE", "1", "keeps NVIDIA's NCCL off InfiniBand and RoCE"},
    {"NVSHMEM_MPI_SUPPORT", nullptr,
     "is an option for building NVSHMEM, and does nothing at run time",
     "to start up through MPI, export NVSHMEM_BOOTSTRAP=MPI"},
};

// Beside those of the table of settings: the compilers, and what a launcher tells its PEs.
const Words kOtherSundogVariables = {"SUNDOG_CC",           "SUNDOG_CXX",
                                     "SUNDOG_NVCC",         "SUNDOG_JOB",
                                     "SUNDOG_PRETEND_NODE", "SUNDOG_CLAIMED_PMIX_RANK"};

bool is_sundog_setting(const std::string& name) {
  return contains(Settings::help(), " " + name + "=") ||
         std::ranges::count(kOtherSundogVariables, name) > 0;
}

void check_toolkit_homes(Finding& finding, Machine& machine) {
  const std::optional<Toolkit> toolkit = machine.toolkit();
  if (!toolkit) return;
  const fs::path root = fs::canonical(toolkit->nvcc()).parent_path().parent_path();
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const auto home = environment(variable);
    const fs::path nvcc = fs::path(home.value_or("")) / "bin/nvcc";
    if (!home || !is_file(nvcc) || is_same_file(nvcc, toolkit->nvcc())) continue;
    finding.warn(fmt::format("{} is {}, but the nvcc in use is {}, so builds may mix two toolkits",
                             variable, *home, toolkit->nvcc().string()),
                 fmt::format("export {}={}, or put {}/bin first in PATH", variable,
                             quote(root.string()), *home));
  }
}

std::optional<rlim_t> soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional(limit.rlim_cur);
}

}  // namespace

Finding check_paths(Machine& machine) {
  Finding finding;
  finding.ok("Sundog's home is " + find_home().string());
  const std::optional<fs::path> first = find_executable("sundog");
  if (first && !is_same_file(*first, this_executable())) {
    finding.warn(
        fmt::format("the sundog on the PATH is another, {}", first->string()),
        fmt::format("export PATH={}:$PATH", quote(this_executable().parent_path().string())));
  }
  for (const char* variable :
       {"CUDA_HOME", "CUDA_PATH", "NCCL_HOME", "NVSHMEM_HOME", "NVSHMEM_PREFIX"}) {
    if (const auto folder = environment(variable); folder && !is_folder(*folder)) {
      finding.warn(fmt::format("{} is {}, which is no folder", variable, *folder),
                   fmt::format("unset {}, or correct it", variable));
    }
  }
  check_toolkit_homes(finding, machine);
  for (const fs::path folder : folders_in("LD_LIBRARY_PATH")) {
    if (folder == ".") {
      finding.warn(
          "LD_LIBRARY_PATH has an empty entry or a dot, so libraries load from the current folder",
          "remove the dot, or the colon that is doubled or at an end");
    } else if (contains(folder.string(), "stubs") && is_file(folder / "libcuda.so")) {
      finding.warn(fmt::format("LD_LIBRARY_PATH has {}, whose libraries serve only for linking",
                               folder.string()),
                   fmt::format("move {} from LD_LIBRARY_PATH to LIBRARY_PATH", folder.string()));
    }
  }
  for (const fs::path file : preloaded_files()) {
    if (!file.has_parent_path() || is_file(file)) continue;
    finding.warn(fmt::format("LD_PRELOAD has {}, which is missing", file.string()),
                 "take it out of LD_PRELOAD");
  }
  return finding;
}

Finding check_settings(Machine& /*machine*/) {
  Words set;
  for (char** entry = environ; *entry != nullptr; entry++) {
    for (const char* prefix : {"SUNDOG_", "NVSHMEM_", "SHMEM_", "NCCL_", "CUDA_", "UCX_"}) {
      if (std::string_view(*entry).starts_with(prefix)) set.emplace_back(*entry);
    }
  }
  std::ranges::sort(set);
  Finding finding;
  if (set.empty()) finding.ok("none is set, and none is needed");
  for (const std::string& entry : set) {
    const std::string name = split(entry, '=').front();
    if (!name.starts_with("SUNDOG_") || is_sundog_setting(name)) {
      finding.ok(entry);
    } else {
      finding.warn(entry + " is no setting of Sundog's",
                   "check its spelling against `sundog --help`");
    }
  }
  for (const Hazard& hazard : kHazards) {
    const auto value = environment(hazard.name);
    if (!value || (hazard.value != nullptr && *value != hazard.value)) continue;
    finding.warn(fmt::format("{} {}", hazard.name, hazard.effect),
                 hazard.remedy != nullptr ? hazard.remedy : fmt::format("unset {}", hazard.name));
  }
  Settings::from_environment();
  return finding;
}

Finding check_limits(Machine& machine) {
  constexpr rlim_t kUsualCount = 1024;
  constexpr std::size_t kRoomyShm = 1 << 30;
  const auto files = soft_limit(RLIMIT_NOFILE);
  const auto processes = soft_limit(RLIMIT_NPROC);
  const auto locked = soft_limit(RLIMIT_MEMLOCK);
  const auto space = soft_limit(RLIMIT_AS);
  struct statvfs shm {};
  statvfs("/dev/shm", &shm);
  const std::size_t shm_free = shm.f_bavail * shm.f_frsize;
  const auto count = [](auto limit) { return limit ? std::to_string(*limit) : "unlimited"; };
  const auto size = [](auto limit) { return limit ? format_bytes(*limit) : "unlimited"; };

  Finding finding;
  finding.ok(fmt::format("open files {}, processes {}, locked memory {}, address space {}",
                         count(files), count(processes), size(locked), size(space)));
  finding.ok(fmt::format("/dev/shm has {} free; Sundog uses none of it", format_bytes(shm_free)));
  if (files && *files < kUsualCount)
    finding.warn("open files are too few for large jobs", "ulimit -n 4096");
  if (processes && *processes < kUsualCount)
    finding.warn("processes and threads are too few for large jobs", "ulimit -u 4096");
  if (space)
    finding.warn("CUDA and symmetric heaps reserve far more address space than they use",
                 "ulimit -v unlimited");
  if (locked && !entries_of("/sys/class/infiniband").empty()) {
    finding.warn("RDMA locks every buffer that it uses",
                 "ulimit -l unlimited, which /etc/security/limits.conf must allow; start a "
                 "container with --ulimit memlock=-1");
  }
  if (shm_free < kRoomyShm && !machine.gpus().empty()) {
    finding.warn("NVIDIA's NCCL and PyTorch's data loaders may run out of /dev/shm",
                 "start the container with --shm-size=1g or more");
  }
  return finding;
}

}  // namespace sundog::tools::doctor
