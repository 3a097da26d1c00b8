// Who gets the hooks. Callers that link to CUDA get them from the loader; these are the other ways.
//
// Every CUDA runtime must see the real driver, since it fails at start-up on any other count of
// devices. It gets only the hooks of runtime_hooks.cpp. NVIDIA's libraries get none: each holds a
// static runtime, and works on the current context.
#include <dlfcn.h>

#include <cerrno>

#include "api/virtual_gpus/grids/partition.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/loaded_objects.h"
#include "api/virtual_gpus/nvml.h"
#include "api/virtual_gpus/static_runtime.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

std::string_view path_at(const void* code) {
  Dl_info where{};
  return dladdr(code, &where) != 0 && where.dli_fname != nullptr ? where.dli_fname : "";
}

bool is_named(std::string_view path, std::initializer_list<std::string_view> starts) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return file.starts_with(start); });
}

bool is_driver(std::string_view path) { return is_named(path, {"libcuda.", "libnvidia-"}); }

bool is_nvidias(std::string_view path) {
  return is_driver(path) ||
         is_named(path, {"libcudart", "libcublas", "libcudnn", "libcufft", "libcufile", "libcupti",
                         "libcurand", "libcusolver", "libcusparse", "libcutensor", "libnvJit",
                         "libnvperf", "libnvrtc", "libnvshmem_host", "nvidia-"});
}

// A static runtime finds the driver's calls through cuGetProcAddress. cuda-python and JAX do so for
// their own use, and nothing but their names tells them from one.
bool is_binding_of_driver(std::string_view path) {
  return contains(path, "cydriver") || contains(path, "cuda/bindings/_internal/driver.") ||
         contains(path, "/jax_");
}

// With one visible device, the real one stands for that.
void warn_of_static_runtime(std::string_view path) {
  if (count_visible() <= 1 || !job().table.is_asked_for) return;
  warn_once(fmt::format(
      "{} has a static CUDA runtime that cannot be hooked, as in a stripped file, and so sees only "
      "the real GPUs; if it chooses devices, keep its symbols, link it with `-cudart shared`, or "
      "show each process one device with CUDA_VISIBLE_DEVICES",
      path.substr(path.rfind('/') + 1)));
}

// Null if the caller is to get what it asks for.
[[gnu::noinline]] void* substitute(void* library, const char* name, const void* caller) try {
  if (library == RTLD_NEXT || name == nullptr) return nullptr;
  const std::string_view text = name;
  // In the global scope, this library's own definitions of CUDA's calls come first anyway.
  void* const hook = library != RTLD_DEFAULT && text.starts_with("cu") ? hook_named(text) : nullptr;
  if (hook == nullptr && !text.starts_with("nvmlDevice")) return nullptr;
  const std::string_view path = path_at(caller);
  // Sundog's own kernels always leave room for their peers, so they need no hook.
  const bool is_of_kernels = text.starts_with("cuLaunch") || text.starts_with("cuModule");
  if (is_of_kernels && is_named(path, {"libsundog."})) return nullptr;
  const bool is_runtime = is_named(path, {"libcudart"});
  if (is_nvidias(path) && !is_runtime) return nullptr;
  void* const theirs = real_dlsym()(library, name);
  if (theirs == nullptr) return nullptr;
  if (is_runtime) return runtimes_hook_for(text, theirs);
  if (hook == nullptr) return nvml_hook(text, theirs);
  if (text.starts_with("cuGetProcAddress") && !is_binding_of_driver(path)) {
    if (!has_hooked_runtime(object_at(caller))) warn_of_static_runtime(path);
    return runtimes_hook_for(text, theirs);
  }
  return hook;
} catch (const Failure&) {
  return nullptr;
}

}  // namespace

int get_entry_point(const Real& next, Arguments words) {
  require(next.call(words));
  void*& function = *from_word<void**>(words[1]);
  if (function != nullptr)
    function = hook_for(from_word<const char*>(words[0]), without_runtimes_hook(function));
  return kSuccess;
}

// The last call must compile to a jump, as RTLD_NEXT goes by the return address. A test checks
// that.
extern "C" void* dlsym(void* handle, const char* name) noexcept {
  if (void* hook = substitute(handle, name, __builtin_return_address(0))) return hook;
  return real_dlsym()(handle, name);
}

// Every executable and library calls this, if it is defined, just before its constructors. It is
// meant for gprof, whose programs define their own. A hook on dlopen would come too late, and would
// change whose search path counts.
extern "C" void __gmon_start__() noexcept {  // NOLINT(bugprone-reserved-identifier)
  const int callers_errno = errno;
  const link_map* object = object_at(__builtin_return_address(0));
  if (object != nullptr && !is_nvidias(object->l_name)) hook_static_runtime(*object);
  errno = callers_errno;
}

// The first variable counts the job's devices, which the driver knows nothing of.
extern "C" char* getenv(const char* name) noexcept try {
  if (std::string_view(name) == "CUDA_VISIBLE_DEVICES" &&
      is_driver(path_at(__builtin_return_address(0)))) {
    return const_cast<char*>(visible_real_gpus().c_str());
  }
  if (std::string_view(name) == kPartitionVariable) return const_cast<char*>(partition());
  return real_getenv(name);
} catch (const Failure&) {
  return const_cast<char*>("");
}

}  // namespace sundog::virtual_gpus
