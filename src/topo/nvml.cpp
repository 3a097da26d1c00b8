#include "topo/nvml.h"

#include <dlfcn.h>

namespace sundog::topo {

std::optional<Nvml> Nvml::open() {
  // Some container runtimes mount the driver in a folder that the loader does not search.
  for (const char* file : {"libnvidia-ml.so.1", "/usr/local/nvidia/lib64/libnvidia-ml.so.1"}) {
    if (void* library = dlopen(file, RTLD_LAZY)) return Nvml(library);
  }
  return std::nullopt;
}

Nvml::Nvml(void* library) : library_(library), status_(call("nvmlInit_v2")) {}

void* Nvml::find(const char* name) const { return dlsym(library_, name); }

}  // namespace sundog::topo
