#include "cuda/virtual_memory.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/log.h"
#include "core/memory.h"

namespace sundog::cuda {
namespace {

constexpr auto kHandleType = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

CUmemLocation location_of(int gpu) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = gpu;
  return location;
}

CUresult export_handle(CUmemGenericAllocationHandle handle, Descriptor& memory) {
  int fd = -1;
  const CUresult result = driver().cuMemExportToShareableHandle(&fd, handle, kHandleType, 0);
  if (result != CUDA_SUCCESS) return result;
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  memory = Descriptor(fd);
  return result;
}

}  // namespace

Descriptor export_allocation(void* address) {
  CUmemGenericAllocationHandle handle = 0;
  Descriptor memory;
  if (driver().cuMemRetainAllocationHandle(&handle, address) == CUDA_SUCCESS) {
    export_handle(handle, memory);
    driver().cuMemRelease(handle);
  }
  return memory;
}

AddressRange::AddressRange(Context context, std::size_t bytes) : context_(context), bytes_(bytes) {
  check(driver().cuCtxGetDevice(&gpu_), "identify the GPU");
  check(driver().cuMemAddressReserve(&start_, bytes, Segment::kGranule, 0, 0),
        "reserve " + format_bytes(bytes) + " of addresses on the GPU");
}

AddressRange::~AddressRange() {
  const ContextScope scope(context_);
  const RelaxedCapture relaxed;
  while (!pieces_.empty()) unmap(pieces_.begin()->first);
  driver().cuMemAddressFree(start_, bytes_);
}

Descriptor AddressRange::create(std::size_t offset, std::size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = location_of(gpu_);
  properties.requestedHandleTypes = kHandleType;
  // cudaMalloc's memory always is, and a network card can register no other.
  properties.allocFlags.gpuDirectRDMACapable =
      attribute_of(gpu_, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) != 0 ? 1 : 0;
  CUmemGenericAllocationHandle handle = 0;
  Descriptor memory;
  CUresult result = driver().cuMemCreate(&handle, bytes, &properties, 0);
  if (result == CUDA_SUCCESS) result = map_and_export(offset, bytes, handle, memory);
  if (result != CUDA_ERROR_OUT_OF_MEMORY) check(result, "allocate GPU memory that peers can share");
  return memory;
}

Descriptor AddressRange::alias(std::size_t offset, std::size_t bytes, void* buffer) {
  CUmemGenericAllocationHandle handle = 0;
  Descriptor memory;
  if (driver().cuMemRetainAllocationHandle(&handle, buffer) == CUDA_SUCCESS) {
    map_and_export(offset, bytes, handle, memory);
  }
  return memory;
}

CUresult AddressRange::try_import(std::size_t offset, std::size_t bytes, const Descriptor& memory) {
  CUmemGenericAllocationHandle handle = 0;
  const CUresult result =
      driver().cuMemImportFromShareableHandle(&handle, host_pointer(memory.get()), kHandleType);
  return result == CUDA_SUCCESS ? map(offset, bytes, handle) : result;
}

void AddressRange::import(std::size_t offset, std::size_t bytes, const Descriptor& memory,
                          const std::string& owner) {
  const CUresult result = try_import(offset, bytes, memory);
  if (result == CUDA_SUCCESS) return;
  fail_driver(result, fmt::format("map the memory of {} on GPU {} (SUNDOG_P2P=off goes without)",
                                  owner, gpu_));
}

void AddressRange::open_to_other_gpus() const {
  for (int other = 0; other < count_gpus(); other++) {
    int can = 0;
    if (other != gpu_) driver().cuDeviceCanAccessPeer(&can, other, gpu_);
    const CUmemAccessDesc access{location_of(other), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (can != 0) driver().cuMemSetAccess(start_, bytes_, &access, 1);
  }
}

// Takes over the handle: the mapping keeps the memory alive.
CUresult AddressRange::map(std::size_t offset, std::size_t bytes,
                           CUmemGenericAllocationHandle handle) {
  CUresult result = driver().cuMemMap(start_ + offset, bytes, 0, handle, 0);
  driver().cuMemRelease(handle);
  if (result != CUDA_SUCCESS) return result;
  pieces_.emplace(offset, bytes);
  const CUmemAccessDesc access{location_of(gpu_), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  result = driver().cuMemSetAccess(start_ + offset, bytes, &access, 1);
  if (result != CUDA_SUCCESS) unmap(offset);
  return result;
}

// Sets `memory` only if both succeed.
CUresult AddressRange::map_and_export(std::size_t offset, std::size_t bytes,
                                      CUmemGenericAllocationHandle handle, Descriptor& memory) {
  Descriptor exported;
  CUresult result = export_handle(handle, exported);
  if (result != CUDA_SUCCESS) {
    driver().cuMemRelease(handle);
    return result;
  }
  result = map(offset, bytes, handle);
  if (result == CUDA_SUCCESS) memory = std::move(exported);
  return result;
}

void AddressRange::unmap(std::size_t offset) {
  driver().cuMemUnmap(start_ + offset, pieces_.extract(offset).mapped());
}

}  // namespace sundog::cuda
