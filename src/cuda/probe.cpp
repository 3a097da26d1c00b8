// Needs no CUDA headers, so that even a build without them can tell when a program wants a GPU.
#include <dlfcn.h>

#include "cuda/gpu.h"

namespace sundog::cuda {

bool has_context() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const auto get_current = reinterpret_cast<int (*)(void**)>(dlsym(library, "cuCtxGetCurrent"));
  void* context = nullptr;
  const bool found = get_current != nullptr && get_current(&context) == 0 && context != nullptr;
  dlclose(library);
  return found;
}

}  // namespace sundog::cuda
