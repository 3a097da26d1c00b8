#include "api/virtual_gpus/grids/waiting_kernels.h"

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "api/virtual_gpus/real.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

constinit std::atomic<bool> has_device_comm = false;

struct Verdicts {
  std::mutex mutex;
  std::unordered_map<Kernel, bool> by_kernel;
};

// The mangled name of an unnamed namespace has its source file.
bool is_pytorchs(std::string_view name) { return contains(name, "CUDASymmetricMemoryOps"); }

// For a kernel that is `extern "C"`, or has its arguments in a structure. From NCCL 2.30 on, a
// device communicator starts with a magic number. Only a failing call tells how many parameters
// there are, and compute-sanitizer reports that, so other programs are spared the search.
bool takes_device_comm(Kernel function, void* const* arguments) {
  if (!has_device_comm || arguments == nullptr) return false;
  constexpr std::uint32_t kMagic = 0xcafebeef;
  constexpr std::size_t kLeastBytes = 200;  // of ncclDevComm, in any release
  std::size_t offset = 0;
  std::size_t bytes = 0;
  for (int i = 0; real<"cuFuncGetParamInfo">(function, i, &offset, &bytes) == kSuccess; i++) {
    if (bytes >= kLeastBytes && memmem(arguments[i], bytes, &kMagic, sizeof kMagic) != nullptr) {
      return true;
    }
  }
  return false;
}

}  // namespace

// A mangled name has the parameters' types.
bool is_of_waiting_kernel(std::string_view name) {
  return contains(name, "ncclDevComm") || contains(name, "ncclWindow") || is_pytorchs(name);
}

Kernel function_of(Kernel kernel) {
  Kernel function = nullptr;
  return real<"cuKernelGetFunction">(&function, kernel) == kSuccess ? function : kernel;
}

const char* name_of(Kernel function) {
  const char* name = nullptr;
  return real<"cuFuncGetName">(&name, function) == kSuccess ? name : "";
}

void forget_kernels() {
  auto& verdicts = per_process<Verdicts>();
  const std::lock_guard lock(verdicts.mutex);
  verdicts.by_kernel.clear();
}

void forget_kernel(Kernel kernel) {
  auto& verdicts = per_process<Verdicts>();
  const std::lock_guard lock(verdicts.mutex);
  verdicts.by_kernel.erase(kernel);
}

// Loading a kernel waits for those that run, so other threads must be able to launch meanwhile.
bool waits_for_peers(Kernel kernel, void* const* arguments) {
  auto& verdicts = per_process<Verdicts>();
  std::unique_lock lock(verdicts.mutex);
  const auto known = verdicts.by_kernel.find(kernel);
  if (known != verdicts.by_kernel.end()) return known->second;
  lock.unlock();
  Kernel function = function_of(kernel);
  const bool waits =
      is_of_waiting_kernel(name_of(function)) || takes_device_comm(function, arguments);
  lock.lock();
  return verdicts.by_kernel[kernel] = waits;
}

bool has_no_variables(Kernel kernel) { return is_pytorchs(name_of(function_of(kernel))); }

void search_arguments_for_device_comm() {
  has_device_comm = true;
  forget_kernels();
}

}  // namespace sundog::virtual_gpus
