// Devices and contexts, for both APIs.
#include "cpu_target/runtime/device.h"

#include <climits>
#include <cstdio>
#include <deque>

#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"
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

int attribute_of(int ordinal, int which) {
  const Device& device = Device::at(ordinal);
  switch (which) {  // NOLINTBEGIN(bugprone-branch-clone)
#define SUNDOG_ATTRIBUTE(number, runtime, driver, value) \
  case number:                                           \
    return static_cast<int>(value);
#include "sundog/cpu_cuda/attributes.inc"
    default:
      throw Failure{cudaErrorInvalidValue};
  }  // NOLINTEND(bugprone-branch-clone)
}

cudaDeviceProp properties_of(int ordinal) {
  const auto get = [&](cudaDeviceAttr which) { return attribute_of(ordinal, which); };
  cudaDeviceProp all{};
  std::snprintf(all.name, sizeof all.name, "Sundog CPU device");
  std::snprintf(all.uuid.bytes, sizeof all.uuid.bytes, "cpu-%d", Device::at(ordinal).number());
  all.totalGlobalMem = memory_bytes();
  all.totalConstMem = get(cudaDevAttrTotalConstantMemory);
  all.memPitch = get(cudaDevAttrMaxPitch);
  all.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
  all.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  all.sharedMemPerMultiprocessor = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  all.major = get(cudaDevAttrComputeCapabilityMajor);
  all.minor = get(cudaDevAttrComputeCapabilityMinor);
  all.warpSize = get(cudaDevAttrWarpSize);
  all.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
  for (int axis = 0; axis < 3; axis++) {
    all.maxThreadsDim[axis] = attribute_of(ordinal, cudaDevAttrMaxBlockDimX + axis);
    all.maxGridSize[axis] = attribute_of(ordinal, cudaDevAttrMaxGridDimX + axis);
  }
  all.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
  all.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
  all.maxBlocksPerMultiProcessor = get(cudaDevAttrMaxBlocksPerMultiprocessor);
  all.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
  all.regsPerMultiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
  all.clockRate = get(cudaDevAttrClockRate);
  all.memoryClockRate = get(cudaDevAttrMemoryClockRate);
  all.memoryBusWidth = get(cudaDevAttrGlobalMemoryBusWidth);
  all.l2CacheSize = get(cudaDevAttrL2CacheSize);
  all.pciBusID = get(cudaDevAttrPciBusId);
  all.deviceOverlap = get(cudaDevAttrGpuOverlap);
  all.asyncEngineCount = get(cudaDevAttrAsyncEngineCount);
  all.concurrentKernels = get(cudaDevAttrConcurrentKernels);
  all.cooperativeLaunch = get(cudaDevAttrCooperativeLaunch);
  all.canMapHostMemory = get(cudaDevAttrCanMapHostMemory);
  all.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
  all.managedMemory = get(cudaDevAttrManagedMemory);
  all.concurrentManagedAccess = get(cudaDevAttrConcurrentManagedAccess);
  return all;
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

Device& Device::at(int ordinal) {
  std::deque<Device>& all = the<Devices>().all;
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
  return runtime_call([&] { out(count) = static_cast<int>(the<Devices>().all.size()); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return runtime_call([&] { contexts.top() = &Device::at(ordinal); });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return runtime_call(
      [&] { out(ordinal) = contexts.top() != nullptr ? contexts.top()->ordinal() : 0; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return runtime_call([&] { out(properties) = properties_of(ordinal); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return runtime_call([&] { out(value) = attribute_of(ordinal, attribute); });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int ordinal) {
  return runtime_call([&] {
    require(length > 0);
    std::snprintf(&out(id), length, "0000:%02X:00.0", attribute_of(ordinal, cudaDevAttrPciBusId));
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return runtime_call(
      [&] { out(can) = &Device::at(ordinal) != &Device::at(peer) && has_peer_access() ? 1 : 0; });
}

// Devices that have peer access need not turn it on.
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return runtime_call([&] {
    require(flags == 0);
    require(&Device::at(peer) != &Device::current(), cudaErrorInvalidDevice);
    require(has_peer_access(), cudaErrorPeerAccessUnsupported);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) { return cudaDeviceEnablePeerAccess(peer, 0); }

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
  return runtime_call([] {
    Device& device = Device::current();
    Stream::drain(device);
    free_all(device);
    device.recover();
  });
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

CUresult cuInit(unsigned flags) {
  return driver_call([&] {
    require(flags == 0);
    the<Devices>();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call([&] { check(cudaDriverGetVersion(version)); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call([&] { out(device) = Device::at(ordinal).ordinal(); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call([&] { check(cudaDeviceCanAccessPeer(can, device, peer)); });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return driver_call([&] {
    require(&Device::at(device) != &Device::at(peer), cudaErrorInvalidDevice);
    require(attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
            attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
    out(value) = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ? has_peer_access()
                                                                       : has_native_atomics();
  });
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call([&] { check(cudaGetDeviceCount(count)); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call([&] {
    require(length > 0);
    std::snprintf(&out(name), length, "%s", properties_of(device).name);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driver_call([&] { out(uuid) = properties_of(device).uuid; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call([&] { out(value) = attribute_of(device, attribute); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return driver_call([&] { out(bytes) = properties_of(device).totalGlobalMem; });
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
