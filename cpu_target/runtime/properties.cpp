// What a device says of itself, for both APIs.
#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

#include "cpu_target/runtime/device.h"
#include "cpu_target/runtime/machine.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {
namespace {

// The two APIs number their attributes alike. One that is not here is 0: the device lacks that.
int attribute_of(int ordinal, int which) {
  const Device& device = Device::at(ordinal);
  require(which > 0 && which < CU_DEVICE_ATTRIBUTE_MAX);
  const std::pair<int, std::int64_t> values[] = {
      {cudaDevAttrComputeCapabilityMajor, 9},
      {cudaDevAttrMaxThreadsPerBlock, kMaxBlockThreads},
      {cudaDevAttrMaxBlockDimX, kMaxBlock.x},
      {cudaDevAttrMaxBlockDimY, kMaxBlock.y},
      {cudaDevAttrMaxBlockDimZ, kMaxBlock.z},
      {cudaDevAttrMaxGridDimX, kMaxGrid.x},
      {cudaDevAttrMaxGridDimY, kMaxGrid.y},
      {cudaDevAttrMaxGridDimZ, kMaxGrid.z},
      {cudaDevAttrWarpSize, warpSize},
      {cudaDevAttrMultiProcessorCount, multiprocessor_count()},
      {cudaDevAttrMaxThreadsPerMultiProcessor, kMultiprocessor.threads},
      {cudaDevAttrMaxBlocksPerMultiprocessor, kMultiprocessor.blocks},
      {cudaDevAttrMaxRegistersPerBlock, 64 << 10},
      {cudaDevAttrMaxRegistersPerMultiprocessor, 64 << 10},
      {cudaDevAttrMaxSharedMemoryPerBlock, kUsualSharedBytes},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, kMaxSharedBytes},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, kMaxSharedBytes},
      {cudaDevAttrTotalConstantMemory, 64 << 10},
      {cudaDevAttrL2CacheSize, 8 << 20},
      {cudaDevAttrMaxPitch, INT_MAX},
      {cudaDevAttrTextureAlignment, 256},
      {cudaDevAttrTexturePitchAlignment, 32},
      {cudaDevAttrSurfaceAlignment, 256},
      {cudaDevAttrClockRate, 1'000'000},  // kHz: clock64 counts nanoseconds
      {cudaDevAttrMemoryClockRate, 1'000'000},
      {cudaDevAttrGlobalMemoryBusWidth, 64},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 1},
      {cudaDevAttrPciBusId, device.number()},
      {cudaDevAttrNumaId, -1},
      {cudaDevAttrAsyncEngineCount, 2},
      {cudaDevAttrHostNativeAtomicSupported, has_native_atomics()},
      {cudaDevAttrMpsEnabled, settings().mps},  // so that both of Sundog's paths can be tested
  };
  constexpr int kAbilities[] = {cudaDevAttrGpuOverlap,
                                cudaDevAttrConcurrentKernels,
                                cudaDevAttrCooperativeLaunch,
                                cudaDevAttrComputePreemptionSupported,
                                cudaDevAttrCanMapHostMemory,
                                cudaDevAttrUnifiedAddressing,
                                cudaDevAttrManagedMemory,
                                cudaDevAttrConcurrentManagedAccess,
                                cudaDevAttrPageableMemoryAccess,
                                cudaDevAttrHostRegisterSupported,
                                cudaDevAttrCanUseHostPointerForRegisteredMem,
                                cudaDevAttrMemoryPoolsSupported,
                                CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                                CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED};
  for (const auto& [attribute, value] : values) {
    if (attribute == which) return static_cast<int>(value);
  }
  return static_cast<int>(std::ranges::count(kAbilities, which));
}

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp all{};
  std::snprintf(all.name, sizeof all.name, "Sundog CPU device");
  std::snprintf(all.uuid.bytes, sizeof all.uuid.bytes, "cpu-%d", Device::at(ordinal).number());
  all.totalGlobalMem = memory_bytes();
#define SUNDOG_PROPERTY(Type, field, attribute) \
  all.field = attribute_of(ordinal, cudaDevAttr##attribute);
#define SUNDOG_PROPERTIES(field, count, first) \
  for (int i = 0; i < (count); i++) all.field[i] = attribute_of(ordinal, cudaDevAttr##first + i);
#include "sundog/cpu_cuda/properties.inc"
  return all;
}

}  // namespace
}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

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

cudaError_t cudaDeviceGetByPCIBusId(int* ordinal, const char* id) {
  return runtime_call([&] {
    require(id != nullptr && std::strchr(id, ':') != nullptr);
    const bool has_domain = std::strchr(id, ':') != std::strrchr(id, ':');
    const long bus = std::strtol(has_domain ? std::strchr(id, ':') + 1 : id, nullptr, 16);
    int found = 0;
    while (Device::at(found).number() != bus) found++;
    out(ordinal) = found;
  });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int ordinal,
                                      int peer) {
  return runtime_call([&] {
    require(&Device::at(ordinal) != &Device::at(peer), cudaErrorInvalidDevice);
    out(value) = (attribute == cudaDevP2PAttrAccessSupported && has_peer_access()) ||
                 (attribute == cudaDevP2PAttrNativeAtomicSupported && has_native_atomics());
  });
}

// They are all alike.
cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp* /*wishes*/) {
  return runtime_call([&] { out(ordinal) = Device::at(0).ordinal(); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call([&] { check(cudaDeviceCanAccessPeer(can, device, peer)); });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return driver_call([&] {
    check(
        cudaDeviceGetP2PAttribute(value, static_cast<cudaDeviceP2PAttr>(attribute), device, peer));
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return driver_call([&] { check(cudaDeviceGetPCIBusId(id, length, device)); });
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
