// The kernels and variables that programs have registered, and where each is on a device.
#pragma once

#include <atomic>
#include <memory>

#include "cpu_target/runtime/device.h"
#include "cpu_target/runtime/machine.h"
#include "sundog/cpu_cuda/image.h"

namespace sundog::cpu_cuda {

// It lives as long as the process.
struct RegisteredKernel {
  RegisteredKernel(Unit* owner, Symbol symbol, KernelTraits known)
      : unit(owner), stub(symbol), traits(known) {}

  Unit* unit;
  Symbol stub;
  KernelTraits traits;
  std::atomic<std::size_t> max_shared_bytes = kUsualSharedBytes;
  std::atomic<bool> has_warned = false;
};

RegisteredKernel& kernel_at(const void* stub,
                            cudaError_t otherwise = cudaErrorInvalidDeviceFunction);

// These two load the image if need be. The result keeps it loaded.
std::shared_ptr<const Symbol> entry_of(const RegisteredKernel& kernel, const Device& device);
std::shared_ptr<const Symbol> variable_at(const void* shadow, const Device& device);

// Its variables then have their first values again.
void unload_images(const Device& device);

}  // namespace sundog::cpu_cuda
