#include "api/virtual_gpus/grids/affinity_contexts.h"

#include <map>
#include <mutex>
#include <optional>

#include "api/virtual_gpus/grids/module_copies.h"
#include "api/virtual_gpus/grids/preloaded_kernels.h"
#include "api/virtual_gpus/grids/waiting_kernels.h"
#include "api/virtual_gpus/hooks.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// Each has a lock of its own, since loading waits for kernels that may wait for another device's.
struct AffinityContext {
  std::mutex mutex;
  std::optional<Context> context;  // which outlasts a reset
  std::map<Module, ModuleCopy> copies;
};
using AffinityContexts = std::array<AffinityContext, VirtualGpuTable::kMostDevices>;

constinit std::atomic<bool> has_textures = false;

// The driver rounds the count up to an even one, and to at least 8 on an H200. This gives null if
// the other devices' contexts could then fill the GPU.
Context create_affinity_context(int ordinal) {
  const int sharers = count_on_gpu_of(ordinal);
  const int all = attribute_of_gpu(ordinal, kMultiprocessorCount);
  Affinity affinity{.multiprocessors = std::max(all / sharers / 2, 1) * 2};
  Context made = nullptr;
  require(real<"cuCtxCreate_v3">(&made, &affinity, 1, 0, real_ordinal_of(ordinal)));
  real<"cuCtxGetExecAffinity">(&affinity, affinity.type);
  real<"cuCtxPopCurrent_v2">(&made);
  if (affinity.multiprocessors * (sharers - 1) < all) return made;
  real<"cuCtxDestroy_v2">(made);
  return nullptr;
}

void copy_limits_to(Context context) {
  constexpr int kOfStack = 0;
  constexpr int kOfPrintBuffer = 1;
  for (const int limit : {kOfStack, kOfPrintBuffer}) {
    std::size_t bytes = 0;
    require(real<"cuCtxGetLimit">(&bytes, limit));
    require(in_context(context, [&] {
      std::size_t own = 0;
      real<"cuCtxGetLimit">(&own, limit);
      return own >= bytes ? kSuccess : real<"cuCtxSetLimit">(limit, bytes);
    }));
  }
}

// The device's own context may have been given such access. An error says that this one has it
// already, or that the GPUs have none.
void enable_peers_on_other_gpus(int ordinal, Context context) {
  for (int peer = 0; peer < count_visible(); peer++) {
    if (real_ordinal_of(peer) == real_ordinal_of(ordinal) || !has_context(peer)) continue;
    in_context(context, [&] { return real<"cuCtxEnablePeerAccess">(context_of(peer), 0); });
  }
}

Module module_of(Kernel function) {
  Module module = nullptr;
  require(real<"cuFuncGetModule">(&module, function));
  return module;
}

}  // namespace

// Its handle is an index into a table of its context's, and no call tells which kernels take one.
int create_texture_or_surface(const Real& next, Arguments words) {
  has_textures = true;
  return next.call(words);
}

Confined in_affinity_context(int ordinal, Kernel kernel) {
  if (has_textures) throw NotConfined{"its process has texture or surface objects"};
  Kernel function = function_of(kernel);
  Module original = module_of(function);

  AffinityContext& own = per_process<AffinityContexts>()[ordinal];
  const std::lock_guard lock(own.mutex);
  const OutsideCapture outside_capture;
  if (!own.context) own.context = create_affinity_context(ordinal);
  if (*own.context == nullptr) {
    throw NotConfined{
        fmt::format("the driver cannot divide the GPU by {}", count_on_gpu_of(ordinal))};
  }
  // A program can read a copy's kernel from a graph's node, and hand it back.
  if (std::ranges::any_of(own.copies,
                          [&](const auto& each) { return each.second.module() == original; }))
    return {*own.context, kernel};
  copy_limits_to(*own.context);
  enable_peers_on_other_gpus(ordinal, *own.context);
  std::erase_if(own.copies, [](const auto& each) { return each.second.is_original_unloaded(); });
  for (Kernel other : preloaded_kernels()) {
    Module module = module_of(other);
    own.copies.try_emplace(module, module, other, *own.context);
  }
  const auto copy = own.copies.try_emplace(original, original, function, *own.context).first;
  return copy->second.copy_of(function);
}

}  // namespace sundog::virtual_gpus
