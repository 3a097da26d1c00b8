// Devices and contexts, for both APIs. properties.cpp has what they say of themselves.
#include "cpu_target/runtime/device.h"

#include <dlfcn.h>

#include <deque>

#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"
#include "cpu_target/runtime/units.h"
#include "sundog/cpu_cuda/atomics.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {
namespace {

constexpr std::size_t kMaxStackLimit = 16 << 20;

struct Devices {
  Devices() {
    lacks_native_atomics = !has_native_atomics();
    for (const int number : visible_devices()) all.emplace_back(std::ssize(all), number);
  }

  std::deque<Device> all;
};

// Not a vector, which would be gone by the time that the program's static objects are destroyed.
struct ContextStack {
  std::array<Device*, 64> entries;
  std::size_t depth;

  Device*& top() { return entries[depth]; }
};
thread_local ContextStack contexts;

CUcontext context_of(Device* device) { return reinterpret_cast<CUcontext>(device); }

Device& chosen_device() {
  require(contexts.top() != nullptr, cudaErrorDeviceUninitialized);
  return *contexts.top();
}

void synchronize(Device& device) {
  Stream::forbid_capture_on(device);
  Stream::drain(device);
  device.check_health();
}

}  // namespace

Device::Device(int ordinal, int number)
    : ordinal_(ordinal),
      number_(number),
      default_stream_(std::make_shared<Stream>(*this, Stream::Kind::kDefault)) {}

void Device::reset() {
  Stream::drain(*this);
  free_all(*this);
  unload_images(*this);
  error_ = cudaSuccess;
  const std::lock_guard lock(mutex_);
  peers_.clear();
}

bool Device::set_peer_access(int peer, bool is_enabled) {
  const std::lock_guard lock(mutex_);
  return is_enabled ? peers_.insert(peer).second : peers_.erase(peer) != 0;
}

bool Device::admit(unsigned threads, bool is_due) {
  const std::uint64_t multiprocessors = multiprocessor_count();
  if (!is_due && (residents_ >= multiprocessors * kMultiprocessor.blocks ||
                  resident_threads_ + threads > multiprocessors * kMultiprocessor.threads)) {
    return false;
  }
  residents_++;
  resident_threads_ += threads;
  return true;
}

void Device::dismiss(unsigned threads) {
  residents_--;
  resident_threads_ -= threads;
}

Device& Device::at(int ordinal) {
  std::deque<Device>& all = the<Devices>().all;
  require(!all.empty(), cudaErrorNoDevice);
  require(ordinal >= 0 && ordinal < std::ssize(all), cudaErrorInvalidDevice);
  return all[ordinal];
}

Device& Device::of(CUcontext context) {
  for (Device& device : the<Devices>().all) {
    if (context_of(&device) == context) return device;
  }
  throw Failure{cudaErrorDeviceUninitialized};
}

Device& Device::current() {
  if (contexts.top() == nullptr) contexts.top() = &at(0);
  std::atomic<bool>& was_chosen = contexts.top()->was_chosen_;
  if (!was_chosen) was_chosen = true;
  return *contexts.top();
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaRuntimeGetVersion(int* version) {
  return runtime_call([&] { out(version) = CUDART_VERSION; });
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call([&] {
    out(count) = static_cast<int>(the<Devices>().all.size());
    require(*count != 0, cudaErrorNoDevice);
  });
}

cudaError_t cudaSetDevice(int ordinal) {
  return runtime_call([&] { contexts.top() = &Device::at(ordinal); });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return runtime_call([&] {
    out(ordinal) = contexts.top() != nullptr ? contexts.top()->ordinal() : Device::at(0).ordinal();
  });
}

// Kernels reach a peer's memory with or without it.
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return runtime_call([&] {
    require(flags == 0);
    require(&Device::at(peer) != &Device::current(), cudaErrorInvalidDevice);
    require(has_peer_access(), cudaErrorPeerAccessUnsupported);
    require(Device::current().set_peer_access(peer, true), cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return runtime_call([&] {
    require(Device::current().set_peer_access(Device::at(peer).ordinal(), false),
            cudaErrorPeerAccessNotEnabled);
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return runtime_call([&] {
    require(limit != cudaLimitStackSize || value <= kMaxStackLimit);
    Device::current().limit(limit) = value;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return runtime_call([&] { out(value) = Device::current().limit(limit); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([] { synchronize(Device::current()); });
}

cudaError_t cudaDeviceReset() {
  return runtime_call([] { Device::current().reset(); });
}

cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

cudaError_t cudaInitDevice(int ordinal, unsigned /*device_flags*/, unsigned /*flags*/) {
  return runtime_call([&] { Device::at(ordinal); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return runtime_call([&] { Device::current().flags = flags; });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return runtime_call([&] { out(flags) = Device::current().flags | cudaDeviceMapHost; });
}

// A GPU too may ignore what was preferred.
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return runtime_call([&] { out(preference) = cudaFuncCachePreferNone; });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig /*banks*/) { return cudaSuccess; }
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

CUresult cuInit(unsigned flags) {
  return driver_call([&] {
    require(flags == 0);
    Device::at(0);
  });
}

// One that is refused is not found.
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* result) {
  return runtime_call([&] {
    require(name != nullptr);
    static void* const own = dlopen("libsundog_cpu_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    out(function) = dlsym(own, name);
    if (result != nullptr)
      *result =
          *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call([&] { check(cudaDriverGetVersion(version)); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call([&] { out(device) = Device::at(ordinal).ordinal(); });
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call([&] { check(cudaGetDeviceCount(count)); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call([&] { out(context) = context_of(&Device::at(device)); });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver_call([&] { Device::at(device); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return driver_call([&] {
    out(flags) = 0;
    out(active) = Device::at(device).was_chosen() ? 1 : 0;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call([&] { out(context) = context_of(contexts.top()); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call([&] { contexts.top() = context != nullptr ? &Device::of(context) : nullptr; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call([&] {
    Device* const device = &Device::of(context);
    require(contexts.depth + 1 < contexts.entries.size(), cudaErrorMemoryAllocation);
    contexts.entries[++contexts.depth] = device;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call([&] {
    Device& popped = chosen_device();
    if (context != nullptr) *context = context_of(&popped);
    contexts.top() = nullptr;
    if (contexts.depth > 0) contexts.depth--;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return driver_call([&] { out(device) = chosen_device().ordinal(); });
}

CUresult cuCtxSynchronize() {
  return driver_call([] { synchronize(chosen_device()); });
}
