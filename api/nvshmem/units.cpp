#include "api/nvshmem/units.h"

#include <map>
#include <mutex>
#include <string>

#include "base/error.h"
#include "cuda/cuda.h"

namespace sundog::nvshmem {
namespace {

// cudaErrorInvalidSymbol: the linker found that the unit's kernels never read their state.
constexpr int kStateIsUnused = 13;

struct Unit {
  int abi;
  std::string version;
  bool is_new = true;
};

struct Registry {
  std::mutex mutex;
  std::map<sundog_nvshmem_uploader, Unit> units;
};

Registry& registry() {
  static auto* const instance = new Registry;  // outlives the program's static objects
  return *instance;
}

// CUDA would load each kernel at its first launch. That waits for running kernels, which may be
// waiting for this one, and it sets the PEs of a shared GPU far apart.
int inform(sundog_nvshmem_uploader upload, const KernelState& state) {
  void* kernel = nullptr;
  const int error = upload(&state, &kernel);
  if (kernel != nullptr) cuda::load_kernels_beside(kernel);
  return error;
}

}  // namespace

void add_unit(int abi, const char* version, sundog_nvshmem_uploader upload) {
  const std::lock_guard lock(registry().mutex);
  registry().units.emplace(upload, Unit{abi, version});
}

void remove_unit(sundog_nvshmem_uploader upload) {
  const std::lock_guard lock(registry().mutex);
  registry().units.erase(upload);
}

bool has_units() {
  const std::lock_guard lock(registry().mutex);
  return !registry().units.empty();
}

void check_units() {
  const std::lock_guard lock(registry().mutex);
  for (const auto& [upload, unit] : registry().units) {
    if (unit.abi == SUNDOG_ABI_VERSION) continue;
    fail(Cause::kUsage,
         "the program's kernels were compiled with the headers of Sundog {} (ABI {}), but the "
         "library is Sundog {} (ABI {}); compile the program again",
         unit.version, unit.abi, SUNDOG_VERSION_STRING, SUNDOG_ABI_VERSION);
  }
}

void upload_to_units(const KernelState& state, bool must_succeed) {
  const std::lock_guard lock(registry().mutex);
  for (auto& [upload, unit] : registry().units) {
    const int error = inform(upload, state);
    unit.is_new = error != 0;
    if (error == 0 || error == kStateIsUnused || !must_succeed) continue;
    fail(Cause::kGpu,
         "cannot load the program's kernels (CUDA error {}); compile them for this GPU, as with "
         "-arch=native, and with a toolkit that the driver supports",
         error);
  }
}

void upload_to_new_units(const KernelState& state) {
  const std::lock_guard lock(registry().mutex);
  for (auto& [upload, unit] : registry().units) {
    if (unit.is_new) unit.is_new = inform(upload, state) != 0;
  }
}

void forget_uploads() {
  const std::lock_guard lock(registry().mutex);
  for (auto& [upload, unit] : registry().units) unit.is_new = true;
}

}  // namespace sundog::nvshmem
