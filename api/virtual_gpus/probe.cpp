#include "api/virtual_gpus/probe.h"

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/real.h"

namespace sundog::virtual_gpus {
namespace {

constexpr const char* kIncrement = R"(
.version 6.0
.target sm_70
.address_size 64
.entry increment(.param .u64 word) {
  .reg .u64 address;
  ld.param.u64 address, [word];
  red.global.add.u32 [address], 1;
  ret;
})";

bool increments(Address word) {
  constexpr unsigned kBefore = 41;
  void* module = nullptr;
  void* kernel = nullptr;
  const LaunchConfig config;
  std::array<void*, 1> arguments{&word};
  unsigned value = kBefore;
  const bool has_run = real<"cuModuleLoadData">(&module, kIncrement) == kSuccess &&
                       real<"cuModuleGetFunction">(&kernel, module, &"increment"[0]) == kSuccess &&
                       real<"cuMemcpyHtoD_v2">(word, &value, sizeof value) == kSuccess &&
                       real<"cuLaunchKernelEx">(&config, kernel, arguments.data()) == kSuccess &&
                       real<"cuMemcpyDtoH_v2">(&value, word, sizeof value) == kSuccess;
  return has_run && value == kBefore + 1;
}

}  // namespace

// The word is never freed, as that would wait for the other context's kernels.
bool reaches_memory_of(Context other) {
  const OutsideCapture outside_capture;
  Address word = 0;
  const int status =
      in_context(other, [&] { return real<"cuMemAlloc_v2">(&word, sizeof(unsigned)); });
  return status == kSuccess && increments(word);
}

}  // namespace sundog::virtual_gpus
