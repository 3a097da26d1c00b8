// How the hooks of `sundog exec` pass a call on to the CUDA runtime.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include "base/text.h"

namespace sundog::preload {

constexpr int kSuccess = 0;
constexpr int kSharedObjectSymbolNotFound = 302;

// A runtime that came with a Python module is not in the global scope, where RTLD_NEXT looks.
inline void* find_in_runtime(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  const char* runtime = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (!contains(object->dlpi_name, "/libcudart")) return 0;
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

}  // namespace sundog::preload
