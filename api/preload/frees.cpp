// `sundog exec` preloads this, to see the program free GPU memory. Peers that map that memory then
// let go of it at once, where they would otherwise take some milliseconds: too long for an
// allocator that empties its cache in order to try again.
#include <atomic>
#include <string_view>

#include "api/preload/runtime.h"
#include "cuda/cuda.h"

using namespace sundog::preload;

namespace {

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
