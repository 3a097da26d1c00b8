#include "api/virtual_gpus/real.h"

#include <dlfcn.h>
#include <link.h>

#include <functional>
#include <set>
#include <string>

#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// No static's guard, which a library's constructor could wait for while it holds the loader's lock.
void* cpu_target() {
  static constinit std::atomic<void*> library = nullptr;
  static constinit std::atomic<bool> has_looked = false;
  if (!has_looked) {
    library = dlopen("libsundog_cpu_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    has_looked = true;
  }
  return library;
}

// A runtime that came with a Python module is not in the global scope, so this goes through all
// that are loaded. The newest comes first, as a name that both have may stand for another layout
// in the older.
void* find_in_runtimes(const char* name) {
  using Files = std::set<std::pair<std::string, std::string>, std::greater<>>;  // names, and paths
  Files runtimes;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        const std::string_view path = object->dlpi_name;
        const std::size_t at = path.rfind("/libcudart");
        if (at != std::string_view::npos)
          static_cast<Files*>(found)->emplace(path.substr(at), path);
        return 0;
      },
      &runtimes);
  for (const auto& [file, path] : runtimes) {
    void* const runtime = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (void* symbol = runtime != nullptr ? real_dlsym()(runtime, name) : nullptr) return symbol;
  }
  return nullptr;
}

// To link the decompressors would force the system's on programs that bring their own.
const char* library_with(std::string_view name) {
  if (name.starts_with("ZSTD_")) return "libzstd.so.1";
  if (name.starts_with("LZ4_")) return "liblz4.so.1";
  return name.starts_with("cu") ? "libcuda.so.1" : "libnvidia-ml.so.1";
}

void* find_real(const char* name) {
  const std::string_view text = name;
  if (is_cpu_target()) return real_dlsym()(cpu_target(), name);
  if (text.starts_with("cuda")) return find_in_runtimes(name);
  void* const library = dlopen(library_with(text), RTLD_LAZY);
  return library != nullptr ? real_dlsym()(library, name) : nullptr;
}

}  // namespace

// It moved into the C library with 2.34. The other two versions are the first of x86-64 and of Arm.
Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> found = nullptr;
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (found == nullptr) found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return found;
}

bool is_cpu_target() { return cpu_target() != nullptr; }

Function Real::function() const {
  if (function_ == nullptr) function_ = reinterpret_cast<Function>(find_real(name_));
  return function_;
}

const Real& Real::in(const StaticRuntime* other) const {
  if (other == nullptr) return *this;
  const auto found = other->functions.find(name_);
  return found != other->functions.end() ? found->second : *this;
}

int Real::major_version() const {
  int version = 0;
  if (runtime_ != nullptr) {
    real<"cudaRuntimeGetVersion">.in(runtime_)(&version);
  } else {
    Dl_info where{};
    dladdr(reinterpret_cast<void*>(function()), &where);
    void* const library = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    reinterpret_cast<int (*)(int*)>(real_dlsym()(library, "cudaRuntimeGetVersion"))(&version);
  }
  return version / 1000;
}

int Real::call(const Arguments& words) const {
  const Function found = function();
  return found != nullptr ? std::apply(found, words) : kNotFound;
}

}  // namespace sundog::virtual_gpus
