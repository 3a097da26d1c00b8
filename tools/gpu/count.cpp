#include "gpu/count.h"

#include <dlfcn.h>
#include <glob.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/error.h"
#include "common/shell.h"

namespace sundog::tools {
namespace {

constexpr int kNoAnswer = 255;
constexpr unsigned kNvmlPatienceSeconds = 10;

int ask_nvml() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (nvml == nullptr) nvml = dlopen("/usr/local/nvidia/lib64/libnvidia-ml.so.1", RTLD_LAZY);
  if (nvml == nullptr) return kNoAnswer;
  const auto init = reinterpret_cast<int (*)()>(dlsym(nvml, "nvmlInit_v2"));
  const auto get_count = reinterpret_cast<int (*)(unsigned*)>(dlsym(nvml, "nvmlDeviceGetCount_v2"));
  unsigned count = 0;
  if (init == nullptr || get_count == nullptr || init() != 0 || get_count(&count) != 0) {
    return kNoAnswer;
  }
  return static_cast<int>(std::min<unsigned>(count, kNoAnswer - 1));
}

// In a child, because NVML may start threads, keep descriptors or hang, and the launcher forks.
std::optional<int> count_by_nvml() {
  const pid_t child = check_errno(fork(), "start a process (see ulimit -u)");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(kNvmlPatienceSeconds);
    _exit(ask_nvml());
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == kNoAnswer) {
    return std::nullopt;
  }
  return WEXITSTATUS(status);
}

// Second best, since a container may show nodes that it may not open.
int count_device_nodes() {
  glob_t nodes{};
  glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &nodes);
  const auto count = static_cast<int>(nodes.gl_pathc);
  globfree(&nodes);
  return count;
}

bool names_a_gpu(const std::string& entry, int installed) {
  if (entry.starts_with("GPU-") || entry.starts_with("MIG-")) return true;
  int index = -1;
  std::from_chars(entry.data(), entry.data() + entry.size(), index);
  return index >= 0 && index < installed;
}

}  // namespace

int count_visible_gpus() {
  const char* selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection != nullptr && *selection == '\0') return 0;
  const std::optional<int> answer = count_by_nvml();
  const int installed = answer ? *answer : count_device_nodes();
  if (selection == nullptr) return installed;

  // CUDA reads the list up to its first bad entry.
  int selected = 0;
  for (std::string entry : split(selection, ',')) {
    std::erase(entry, ' ');
    if (!names_a_gpu(entry, installed)) break;
    selected++;
  }
  return std::min(selected, installed);
}

}  // namespace sundog::tools
