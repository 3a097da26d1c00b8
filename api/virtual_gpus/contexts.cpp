#include "api/virtual_gpus/contexts.h"

#include <map>
#include <mutex>

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/probe.h"
#include "api/virtual_gpus/real.h"
#include "base/log.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// Programs ask for their device all the time, so these are read without a lock.
template <class T>
using ByOrdinal = std::array<std::atomic<T>, VirtualGpuTable::kMostDevices>;
constinit ByOrdinal<Context> contexts = {};
constinit ByOrdinal<bool> are_primary = {};
constinit std::atomic<bool> has_replaced = false;

struct Books {
  std::mutex making;
  bool has_probed = false;
  std::mutex mutex;
  std::map<Context, int> of_program;
  std::map<Context, int> replaced;  // by a reset; threads may still have them current
};

Books& books() { return per_process<Books>(); }

void require_context(int status, int ordinal) {
  constexpr int kFirstOfMps = 805;
  constexpr int kLastOfMps = 809;
  constexpr int kMpsIsRecovering = 807;
  if (status >= kFirstOfMps && status <= kLastOfMps && status != kMpsIsRecovering) {
    warn_once(fmt::format(
        "MPS refuses a context for device {} (error {}). It serves 48 on a GPU, and each process "
        "takes one for each device that it touches; have a rank touch only its own, show it only "
        "that with CUDA_VISIBLE_DEVICES, or set SUNDOG_MPS=off",
        ordinal, status));
  }
  require(status);
}

// The driver may give a new context the address of a destroyed one.
Context note_live(Context context) {
  const std::lock_guard lock(books().mutex);
  books().replaced.erase(context);
  return context;
}

std::optional<int> ordinal_of_replaced(Context context) {
  const std::lock_guard lock(books().mutex);
  const auto found = books().replaced.find(context);
  return found != books().replaced.end() ? std::optional(found->second) : std::nullopt;
}

Context retain_primary(int ordinal) {
  Context context = nullptr;
  require_context(real<"cuDevicePrimaryCtxRetain">(&context, real_ordinal_of(ordinal)), ordinal);
  are_primary[ordinal] = true;
  return contexts[ordinal] = note_live(context);
}

bool is_primary_active(int real_ordinal) {
  unsigned flags = 0;
  int is_active = 0;
  real<"cuDevicePrimaryCtxGetState">(real_ordinal, &flags, &is_active);
  return is_active != 0;
}

// The context that stands for the primary one of this GPU, if any does yet. If that came into use
// unseen, a runtime took it for the first device there.
Context taken_primary(int real_ordinal) {
  for (int ordinal = 0; ordinal < count_visible(); ordinal++) {
    if (are_primary[ordinal] && real_ordinal_of(ordinal) == real_ordinal) return contexts[ordinal];
  }
  return is_primary_active(real_ordinal) ? retain_primary(first_on(real_ordinal)) : nullptr;
}

}  // namespace

Context context_of(int ordinal) {
  if (!is_visible(ordinal)) throw Failure{count_visible() == 0 ? kNoDevice : kInvalidDevice};
  if (Context known = contexts[ordinal]) return known;
  const std::lock_guard lock(books().making);
  require(real<"cuInit">(0));
  Context primary = taken_primary(real_ordinal_of(ordinal));
  if (contexts[ordinal] != nullptr) return contexts[ordinal];
  if (primary == nullptr) return retain_primary(ordinal);

  // The probe needs the primary context, which a reset may have left inactive.
  if (!books().has_probed && !is_primary_active(real_ordinal_of(ordinal))) {
    require(real<"cuDevicePrimaryCtxRetain">(&primary, real_ordinal_of(ordinal)));
  }
  Context made = nullptr;
  require_context(real<"cuCtxCreate_v2">(&made, 0, real_ordinal_of(ordinal)), ordinal);
  books().has_probed = books().has_probed || reaches_memory_of(primary);
  real<"cuCtxPopCurrent_v2">(&made);
  std::atomic_ref(job().table.has_second_context) = true;
  if (books().has_probed) return contexts[ordinal] = note_live(made);
  real<"cuCtxDestroy_v2">(made);
  warn_once(
      "with this driver a kernel cannot read another context's memory, so a process can use only "
      "one of the devices that share a GPU; start a process for each device, and show it only that "
      "with CUDA_VISIBLE_DEVICES");
  throw Failure{kNotSupported};
}

bool has_context(int ordinal) {
  primary_of_gpu(real_ordinal_of(ordinal));
  return contexts[ordinal] != nullptr;
}

bool is_primary(int ordinal) { return are_primary[ordinal]; }

Context primary_of_gpu(int real_ordinal) {
  const std::lock_guard lock(books().making);
  return taken_primary(real_ordinal);
}

bool has_any_second_context() { return std::atomic_ref(job().table.has_second_context); }

// Threads that were on the device stay there: this one at once, and others at their next hook.
void replace_context(int ordinal) {
  Context old = contexts[ordinal].exchange(nullptr);
  if (old == nullptr) return;
  const bool is_current = old == current_context();
  {
    const std::lock_guard lock(books().mutex);
    books().replaced[old] = ordinal;
    has_replaced = true;
  }
  require(real<"cuCtxDestroy_v2">(old));
  if (is_current) require(real<"cuCtxSetCurrent">(context_of(ordinal)));
}

void note_context(Context context, int ordinal) {
  note_live(context);
  const std::lock_guard lock(books().mutex);
  books().of_program[context] = ordinal;
}

int ordinal_of(Context context) {
  if (context == nullptr) return 0;
  for (int ordinal = 0; ordinal < count_visible(); ordinal++) {
    if (contexts[ordinal] == context) return ordinal;
  }
  {
    const std::lock_guard lock(books().mutex);
    const auto found = books().of_program.find(context);
    if (found != books().of_program.end()) return found->second;
  }
  int real_ordinal = 0;
  require(in_context(context, [&] { return real<"cuCtxGetDevice">(&real_ordinal); }));

  // The primary context, not yet seen, or one that a static runtime has made.
  Context primary = primary_of_gpu(real_ordinal);
  const auto* const owner = std::find(contexts.begin(), contexts.end(), primary);
  return primary != nullptr ? static_cast<int>(owner - contexts.begin()) : first_on(real_ordinal);
}

int ordinal_of(Stream stream) {
  Context context = nullptr;
  return ordinal_of(real<"cuStreamGetCtx">(stream, &context) == kSuccess ? context
                                                                         : current_context());
}

Context current_context() {
  Context context = nullptr;
  real<"cuCtxGetCurrent">(&context);
  if (const auto ordinal = has_replaced ? ordinal_of_replaced(context) : std::nullopt) {
    context = context_of(*ordinal);
    require(real<"cuCtxSetCurrent">(context));
  }
  return context;
}

int bind_current_device() {
  if (Context context = current_context()) return ordinal_of(context);
  require(real<"cuCtxSetCurrent">(context_of(0)));
  return 0;
}

}  // namespace sundog::virtual_gpus
