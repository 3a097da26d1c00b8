// `sundog exec` preloads this, to see the program free GPU memory. Peers that map that memory then
// let go of it at once, where they would otherwise take some milliseconds: too long for an
// allocator that empties its cache in order to try again.
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <string_view>

#include "base/text.h"
#include "cuda/cuda.h"

namespace {

constexpr int kSuccess = 0;
constexpr int kSharedObjectSymbolNotFound = 302;

// A runtime that came with a Python module is not in the global scope, where RTLD_NEXT looks.
void* find_in_runtime(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  const char* runtime = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (!sundog::contains(object->dlpi_name, "/libcudart")) return 0;
        *static_cast<const char**>(found) = object->dlpi_name;
        return 1;
      },
      static_cast<void*>(&runtime));
  return runtime != nullptr ? dlsym(dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD), name) : nullptr;
}

template <class... Arguments>
int call_runtime(const char* name, Arguments... arguments) {
  const auto call = reinterpret_cast<int (*)(Arguments...)>(find_in_runtime(name));
  return call != nullptr ? call(arguments...) : kSharedObjectSymbolNotFound;
}

std::atomic<int (*)(void*, std::size_t)> drivers_unmap;

int unmap(void* start, std::size_t bytes) {
  const int result = drivers_unmap.load()(start, bytes);
  if (result == kSuccess) sundog::cuda::release_freed(start, bytes);
  return result;
}

}  // namespace

extern "C" {

int cudaFree(void* start) {
  const int result = call_runtime(__func__, start);
  if (result == kSuccess) sundog::cuda::release_freed(start, 1);
  return result;
}

// PyTorch's expandable segments find the driver's calls so.
int cudaGetDriverEntryPointByVersion(const char* name, void** call, unsigned version,
                                     unsigned long long flags, void* status) {
  const int result = call_runtime(__func__, name, call, version, flags, status);
  if (result == kSuccess && *call != nullptr && std::string_view(name) == "cuMemUnmap") {
    drivers_unmap = reinterpret_cast<decltype(&unmap)>(*call);
    *call = reinterpret_cast<void*>(unmap);
  }
  return result;
}
}
