// Device code that the host must not run, as Thrust's CPU back end would.
#include <fmt/core.h>

#include <cstdlib>

#include "base/log.h"
#include "cuda_runtime.h"

namespace sundog::cpu_cuda {
namespace {

thread_local int running_algorithms = 0;

}  // namespace

ThrustAlgorithm::ThrustAlgorithm() { running_algorithms++; }
ThrustAlgorithm::~ThrustAlgorithm() { running_algorithms--; }

void refuse_host_call(const char* file, int line) {
  say(fmt::format(
      "{}:{}: the host has called this device function. Thrust's algorithms do so on "
      "the CPU target, unless it uses device variables or __CUDA_ARCH__; call it from a kernel",
      file, line));
  std::abort();
}

void refuse_call_by_thrust(const char* file, int line) {
  if (running_algorithms > 0) refuse_host_call(file, line);
}

}  // namespace sundog::cpu_cuda
