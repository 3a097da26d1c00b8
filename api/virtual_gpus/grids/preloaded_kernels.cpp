#include "api/virtual_gpus/grids/preloaded_kernels.h"

#include <map>
#include <mutex>
#include <set>

#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/hooks.h"
#include "base/per_process.h"

namespace sundog::virtual_gpus {
namespace {

struct Preloaded {
  std::mutex mutex;
  std::map<Context, std::set<Kernel>> by_context;
  std::map<void*, Kernel> by_library;  // a CUkernel, which every context has loaded
};

}  // namespace

int get_function(const Real& next, Arguments words) {
  require(next.call(words));
  Kernel function = *from_word<Kernel*>(words[0]);
  if (is_of_waiting_kernel(name_of(function))) note_preloaded(function);
  return kSuccess;
}

void note_preloaded(Kernel function) {
  Context context = current_context();
  auto& all = per_process<Preloaded>();
  const std::lock_guard lock(all.mutex);
  all.by_context[context].insert(function);
}

std::vector<Kernel> preloaded_kernels() {
  Context context = current_context();
  auto& all = per_process<Preloaded>();
  std::unique_lock lock(all.mutex);
  std::vector<Kernel> kernels(all.by_context[context].begin(), all.by_context[context].end());
  for (const auto& [library, kernel] : all.by_library) kernels.push_back(kernel);
  lock.unlock();
  std::ranges::transform(kernels, kernels.begin(), function_of);
  return kernels;
}

void note_library(void* library) {
  constexpr int kEager = 1;
  int mode = 0;
  unsigned count = 0;
  real<"cuModuleGetLoadingMode">(&mode);
  if (mode != kEager || real<"cuLibraryGetKernelCount">(&count, library) != kSuccess) return;
  std::vector<Kernel> kernels(count);
  real<"cuLibraryEnumerateKernels">(kernels.data(), count, library);
  const auto waiting = std::ranges::find_if(kernels, [](Kernel kernel) {
    const char* name = nullptr;
    return real<"cuKernelGetName">(&name, kernel) == kSuccess && is_of_waiting_kernel(name);
  });
  if (waiting == kernels.end()) return;
  auto& all = per_process<Preloaded>();
  const std::lock_guard lock(all.mutex);
  all.by_library[library] = *waiting;
}

void forget_preloaded(void* library) {
  auto& all = per_process<Preloaded>();
  const std::lock_guard lock(all.mutex);
  all.by_context.clear();
  all.by_library.erase(library);
}

}  // namespace sundog::virtual_gpus
