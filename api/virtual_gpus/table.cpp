// Exports a function for each row of calls.inc.
#include <new>

#include "api/virtual_gpus/hooks.h"

namespace sundog::virtual_gpus {
namespace {

int invoke(int (*hook)(const Real&, Arguments), const Real& next, const Arguments& words) {
  return hook(next, words);
}

template <class... Parameters>
int invoke(int (*hook)(const Real&, Parameters...), const Real& next, const Arguments& words) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...> /*indices*/) {
    return hook(next, from_word<Parameters>(words[Index])...);
  }
  (std::index_sequence_for<Parameters...>());
}

template <class Hook>
int status_of(Hook* hook, const Real& next, const Arguments& words) noexcept try {
  return invoke(hook, next, words);
} catch (const Failure& failure) {
  return failure.status;
} catch (const std::bad_alloc&) {
  return kOutOfMemory;
}

// A program may check only cudaGetLastError, and only a failing call can set that. Programs expect
// the two errors about peers, and look for them there by number.
void leave_last_error(const Real& call, int status) {
  if (status == kPeerAccessAlreadyEnabled || status == kPeerAccessNotEnabled) return;
  if (call.is_of_runtime() && real<"cudaPeekAtLastError">.in(call.runtime())() == kSuccess) {
    real<"cudaSetDevice">.in(call.runtime())(kNoSuchOrdinal);
  }
}

template <class Hook>
int dispatch(Hook* hook, const Real& next, const Arguments& words) {
  if (is_cpu_target() || next.function() == nullptr) return next.call(words);
  const int status = status_of(hook, next, words);
  if (status != kSuccess) leave_last_error(next, status);
  return status;
}

// A detour passes its static runtime in a floating-point register, where it moves none of the
// call's own arguments. For a shared runtime that argument is 0.
const StaticRuntime* runtime_in(double argument) {
  return std::bit_cast<const StaticRuntime*>(argument);
}

template <Name Symbol, auto Hook>
int dispatch_in(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, double runtime) {
  return dispatch(Hook, real<Symbol>.in(runtime_in(runtime)), {a, b, c, d, e, f, g, h});
}

// It takes a structure by value, and so cannot be a row. A box is so many rows of one pitch.
int allocate_box_in(PitchedPointer* box, Extent extent, double runtime) {
  if (box == nullptr) return kInvalidValue;
  *box = {0, 0, extent.width, extent.height};
  return dispatch_in<"cudaMallocPitch", allocate_rows>(to_word(&box->address), to_word(&box->pitch),
                                                       extent.width, extent.height * extent.depth,
                                                       0, 0, 0, 0, runtime);
}

}  // namespace

#define SUNDOG_HOOK(name, ...)                                                          \
  extern "C" int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) { \
    return dispatch_in<#name, &__VA_ARGS__>(a, b, c, d, e, f, g, h, 0);                 \
  }
#include "api/virtual_gpus/calls.inc"

extern "C" int cudaMalloc3D(PitchedPointer* box, Extent extent) {
  return allocate_box_in(box, extent, 0);
}

// These have more arguments than the other hooks take. A cooperative launch lacks the last, which
// is only passed on.
#define SUNDOG_PLAIN_LAUNCH(name, is_cooperative)                                                  \
  extern "C" int name(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,            \
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, \
                      Stream stream, void** arguments, void** extra) {                             \
    const LaunchAttribute attribute{LaunchAttribute::kCooperative, is_cooperative, {}};            \
    const LaunchConfig config{{grid_x, grid_y, grid_z},                                            \
                              {block_x, block_y, block_z},                                         \
                              shared_bytes,                                                        \
                              stream,                                                              \
                              &attribute,                                                          \
                              1};                                                                  \
    return launch_plainly(real<#name>, kernel, config, arguments, extra);                          \
  }
SUNDOG_PLAIN_LAUNCH(cuLaunchKernel, 0)
SUNDOG_PLAIN_LAUNCH(cuLaunchKernel_ptsz, 0)
SUNDOG_PLAIN_LAUNCH(cuLaunchCooperativeKernel, 1)
SUNDOG_PLAIN_LAUNCH(cuLaunchCooperativeKernel_ptsz, 1)

namespace {

struct Row {
  const Real& next;
  Function hook;
  int (*static_hook)(Word, Word, Word, Word, Word, Word, Word, Word, double runtime);
};

constexpr Row kRows[] = {
#define SUNDOG_HOOK(name, ...) {real<#name>, name, dispatch_in<#name, &__VA_ARGS__>},
#include "api/virtual_gpus/calls.inc"
};

constexpr std::pair<const Real&, PlainLaunch*> kPlainLaunches[] = {
    {real<"cuLaunchKernel">, cuLaunchKernel},
    {real<"cuLaunchKernel_ptsz">, cuLaunchKernel_ptsz},
    {real<"cuLaunchCooperativeKernel">, cuLaunchCooperativeKernel},
    {real<"cuLaunchCooperativeKernel_ptsz">, cuLaunchCooperativeKernel_ptsz}};

const Row* row_named(std::string_view name) {
  const Row* row = std::ranges::find(kRows, name, [](const Row& each) { return each.next.name(); });
  return row != std::end(kRows) ? row : nullptr;
}

}  // namespace

void* hook_named(std::string_view name) {
  for (const auto& [next, hook] : kPlainLaunches) {
    if (name == next.name()) return reinterpret_cast<void*>(hook);
  }
  const Row* row = row_named(name);
  return row != nullptr ? reinterpret_cast<void*>(row->hook) : nullptr;
}

void* static_hook_named(std::string_view name) {
  if (name == "cudaMalloc3D") return reinterpret_cast<void*>(allocate_box_in);
  const Row* row = row_named(name);
  return row != nullptr ? reinterpret_cast<void*>(row->static_hook) : nullptr;
}

// The caller has asked for a version of the call, and the address says which it got.
void* hook_for(std::string_view base_name, void* function) {
  const auto is_it = [&](const Real& next) {
    return std::string_view(next.name()).starts_with(base_name) &&
           reinterpret_cast<void*>(next.function()) == function;
  };
  for (const auto& [next, hook] : kPlainLaunches) {
    if (is_it(next)) return reinterpret_cast<void*>(hook);
  }
  for (const Row& row : kRows) {
    if (is_it(row.next)) return reinterpret_cast<void*>(row.hook);
  }
  return function;
}

}  // namespace sundog::virtual_gpus
