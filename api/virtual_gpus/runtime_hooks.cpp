// The few hooks that a CUDA runtime gets, by which its launches are seen however it is linked. It
// names the real GPUs, so none of these translates an ordinal.
#include "api/virtual_gpus/grids/green_contexts.h"
#include "api/virtual_gpus/grids/images.h"
#include "api/virtual_gpus/hooks.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// A runtime first asks this for itself.
int get_runtimes_entry_point(const char* name, void** function, int version, std::uint64_t flags,
                             void* outcome) {
  const int status = real<"cuGetProcAddress_v2">(name, function, version, flags, outcome);
  if (status == kSuccess && *function != nullptr) *function = runtimes_hook_for(name, *function);
  return status;
}

// A runtime asks for the first version of this call.
int reset_real_gpu(int real_ordinal) {
  forget_modules_in(primary_of_gpu(real_ordinal));
  destroy_green_context(real_ordinal);
  return real<"cuDevicePrimaryCtxReset">(real_ordinal);
}

template <Name Symbol, std::size_t Index>
int add_runtimes_node(Word a, Word b, Word c, Word d, Word e, Word f) try {
  return with_any_node<Index>(real<Symbol>, {a, b, c, d, e, f});
} catch (const Failure& failure) {
  return failure.status;
}

// Each of the driver's functions, with its hook.
std::array<std::pair<void*, void*>, 4> own_hooks() {
  const auto pair = [](const Real& next, auto hook) {
    return std::pair(reinterpret_cast<void*>(next.function()), reinterpret_cast<void*>(hook));
  };
  return {pair(real<"cuGetProcAddress_v2">, get_runtimes_entry_point),
          pair(real<"cuDevicePrimaryCtxReset">, reset_real_gpu),
          pair(real<"cuGraphAddNode">, add_runtimes_node<"cuGraphAddNode", 4>),
          pair(real<"cuGraphAddNode_v2">, add_runtimes_node<"cuGraphAddNode_v2", 5>)};
}

}  // namespace

void* runtimes_hook_for(std::string_view base_name, void* function) {
  if (is_cpu_target()) return function;
  for (const auto& [drivers, hook] : own_hooks()) {
    if (function == drivers) return hook;
  }
  constexpr std::array kHookedParts{"cuLaunch", "KernelNode", "NodeSetParams", "cuGraphInstantiate",
                                    "cuModule", "cuLibrary",  "cuKernel",      "ObjectCreate"};
  const bool is_hooked = std::ranges::any_of(
      kHookedParts, [&](std::string_view part) { return contains(base_name, part); });
  return is_hooked ? hook_for(base_name, function) : function;
}

void* without_runtimes_hook(void* function) {
  for (const auto& [drivers, hook] : own_hooks()) {
    if (function == hook) return drivers;
  }
  return function;
}

}  // namespace sundog::virtual_gpus
