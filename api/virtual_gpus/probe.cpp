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

// The word is never freed, as that would wait for the other context's kernels. The program may be
// capturing a graph, which forbids such calls unless the thread says that they are not part of it.
bool reaches_memory_of(Context other) {
  int capture_mode = 2;  // relaxed
  real<"cuThreadExchangeStreamCaptureMode">(&capture_mode);
  Address word = 0;
  const int status =
      in_context(other, [&] { return real<"cuMemAlloc_v2">(&word, sizeof(unsigned)); });
  const bool reaches = status == kSuccess && increments(word);
  real<"cuThreadExchangeStreamCaptureMode">(&capture_mode);
  return reaches;
}

}  // namespace sundog::virtual_gpus
