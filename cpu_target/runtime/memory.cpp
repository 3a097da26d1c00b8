// Allocation and registration, for both APIs.
#include "cpu_target/runtime/memory.h"

#include <cstdlib>
#include <map>

#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/stream.h"

namespace sundog::cpu_cuda {
namespace {

using Origin = Region::Origin;

std::atomic<std::size_t> charged_bytes = 0;

struct Books {
  std::mutex mutex;
  std::map<CUdeviceptr, Region> by_end;
  std::uint64_t last_id = 0;
};

cudaError_t allocate(void** address, std::size_t bytes, cudaMemoryType type) {
  return runtime_call([&] {
    const Device& device = Device::current();
    out(address) = nullptr;
    if (bytes == 0) return;
    const auto memory = std::make_shared<Allocation>(bytes);
    // It overlaps another only if the program has freed registered memory.
    require(add_region({static_cast<char*>(memory->start), bytes, type, Origin::kAllocated, &device,
                        memory}),
            cudaErrorHostMemoryAlreadyRegistered);
    *address = memory->start;
  });
}

cudaError_t release(void* address, bool is_host) {
  return runtime_call([&] {
    const Device& device = Device::current();
    if (address == nullptr) return;
    Stream::drain(device);
    const Region region = take_allocation(address, is_host);
    Stream::drain(*region.device);
  });
}

Region known_region(const void* address) {
  const std::optional<Region> region = find_region(address);
  if (!region) throw Failure{cudaErrorInvalidValue};
  return *region;
}

}  // namespace

Charge::Charge(std::size_t bytes) : bytes_(bytes) {
  std::size_t before = charged_bytes;
  do {
    require(bytes <= memory_bytes() - before, cudaErrorMemoryAllocation);
  } while (!charged_bytes.compare_exchange_weak(before, before + bytes));
}

Charge::~Charge() { charged_bytes -= bytes_; }

Allocation::Allocation(std::size_t bytes) : charge(std::in_place, bytes) {
  require(posix_memalign(&start, kAlignment, bytes) == 0, cudaErrorMemoryAllocation);
}

Allocation::~Allocation() { std::free(start); }

bool add_region(Region region) {
  Books& books = the<Books>();
  const std::lock_guard lock(books.mutex);
  const CUdeviceptr end = address_of(region.start) + region.bytes;
  const auto next = books.by_end.upper_bound(address_of(region.start));
  if (next != books.by_end.end() && address_of(next->second.start) < end) return false;
  region.id = ++books.last_id;
  books.by_end.emplace(end, std::move(region));
  return true;
}

std::optional<Region> find_region(const void* address) {
  Books& books = the<Books>();
  const std::lock_guard lock(books.mutex);
  const auto found = books.by_end.upper_bound(address_of(address));
  if (found == books.by_end.end() || found->second.start > address) return std::nullopt;
  return found->second;
}

Region remove_region(const void* start, Origin origin, cudaError_t otherwise) {
  Books& books = the<Books>();
  const std::lock_guard lock(books.mutex);
  const auto found = books.by_end.upper_bound(address_of(start));
  require(
      found != books.by_end.end() && found->second.start == start && found->second.origin == origin,
      otherwise);
  return std::move(books.by_end.extract(found).mapped());
}

Region take_allocation(void* address, bool is_host) {
  const std::optional<Region> region = find_region(address);
  require(region && (region->type == cudaMemoryTypeHost) == is_host);
  return remove_region(address, Origin::kAllocated);
}

void free_all(const Device& device) {
  Books& books = the<Books>();
  const std::lock_guard lock(books.mutex);
  std::erase_if(books.by_end, [&](const auto& entry) {
    return entry.second.device == &device && entry.second.origin != Origin::kMapped;
  });
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return allocate(address, bytes, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  return runtime_call([&] {
    require(width <= memory_bytes() / std::max<size_t>(height, 1), cudaErrorMemoryAllocation);
    out(pitch) =
        (width + Allocation::kAlignment - 1) / Allocation::kAlignment * Allocation::kAlignment;
    check(cudaMalloc(address, *pitch * height));
  });
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned /*flags*/) {
  return allocate(address, bytes, cudaMemoryTypeManaged);
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return allocate(address, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(address, bytes);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* box, cudaExtent extent) {
  return runtime_call([&] {
    out(box) = {nullptr, 0, extent.width, extent.height};
    require(extent.height <= memory_bytes() / std::max<size_t>(extent.depth, 1),
            cudaErrorMemoryAllocation);
    check(cudaMallocPitch(&box->ptr, &box->pitch, extent.width, extent.height * extent.depth));
  });
}

cudaError_t cudaFree(void* address) { return release(address, /*is_host=*/false); }
cudaError_t cudaFreeHost(void* address) { return release(address, /*is_host=*/true); }

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned /*flags*/) {
  return runtime_call([&] {
    require(address != nullptr && bytes != 0);
    require(add_region({static_cast<char*>(address), bytes, cudaMemoryTypeHost, Origin::kRegistered,
                        &Device::current()}),
            cudaErrorHostMemoryAlreadyRegistered);
  });
}

// Like a free, it waits for the device's work.
cudaError_t cudaHostUnregister(void* address) {
  return runtime_call([&] {
    Stream::drain(Device::current());
    remove_region(address, Origin::kRegistered, cudaErrorHostMemoryNotRegistered);
  });
}

cudaError_t cudaHostGetDevicePointer(void** mapped, void* address, unsigned flags) {
  return runtime_call([&] {
    require(flags == 0 && known_region(address).type == cudaMemoryTypeHost);
    out(mapped) = address;
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* address) {
  return runtime_call([&] {
    require(known_region(address).type == cudaMemoryTypeHost);
    out(flags) = cudaHostAllocPortable | cudaHostAllocMapped;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return runtime_call([&] {
    void* const same = pointer(address_of(address));
    out(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
    if (const std::optional<Region> region = find_region(address)) {
      *attributes = {region->type, region->device->ordinal(), same,
                     region->type == cudaMemoryTypeDevice ? nullptr : same};
    }
  });
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  return runtime_call([&] {
    Device::current();
    if (available != nullptr) *available = memory_bytes() - charged_bytes;
    if (total != nullptr) *total = memory_bytes();
  });
}

cudaError_t cudaMemAdvise(const void* address, size_t /*bytes*/, cudaMemoryAdvise /*advice*/,
                          int /*ordinal*/) {
  return runtime_call([&] { require(address != nullptr); });
}

cudaError_t cudaMemPrefetchAsync(const void* address, size_t /*bytes*/, int /*ordinal*/,
                                 cudaStream_t stream) {
  return runtime_call([&] { require(address != nullptr && Stream::of(stream)); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* address, size_t /*bytes*/,
                                     unsigned /*flags*/) {
  return cudaMemPrefetchAsync(address, 0, 0, stream);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return driver_call([&] {
    require(address != nullptr && bytes != 0);
    void* start = nullptr;
    check(cudaMalloc(&start, bytes));
    *address = address_of(start);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return driver_call([&] { check(cudaFree(pointer(address))); });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return driver_call([&] { check(cudaHostAlloc(address, bytes, flags)); });
}

CUresult cuMemAllocHost(void** address, size_t bytes) { return cuMemHostAlloc(address, bytes, 0); }

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return driver_call([&] {
    void* start = nullptr;
    check(cudaMallocManaged(&start, bytes, flags));
    out(address) = address_of(start);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* address) {
  return driver_call([&] { check(cudaHostGetFlags(flags, address)); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* address, unsigned flags) {
  return driver_call([&] {
    void* same = nullptr;
    check(cudaHostGetDevicePointer(&same, address, flags));
    out(mapped) = address_of(same);
  });
}

CUresult cuMemFreeHost(void* address) {
  return driver_call([&] { check(cudaFreeHost(address)); });
}

CUresult cuMemHostRegister(void* address, size_t bytes, unsigned flags) {
  return driver_call([&] { check(cudaHostRegister(address, bytes, flags)); });
}

CUresult cuMemHostUnregister(void* address) {
  return driver_call([&] { check(cudaHostUnregister(address)); });
}

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  return driver_call([&] { check(cudaMemGetInfo(available, total)); });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  return driver_call([&] {
    const Region region = known_region(pointer(address));
    if (start != nullptr) *start = address_of(region.start);
    if (bytes != nullptr) *bytes = region.bytes;
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_call([&] {
    const Region region = known_region(pointer(address));
    if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      out(static_cast<unsigned*>(value)) =
          region.type == cudaMemoryTypeHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    } else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
      out(static_cast<CUdeviceptr*>(value)) = address;
    } else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
      out(static_cast<unsigned*>(value)) = region.type == cudaMemoryTypeManaged ? 1 : 0;
    } else if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID) {
      out(static_cast<unsigned long long*>(value)) = region.id;
    } else if (attribute == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) {
      out(static_cast<int*>(value)) = 0;
    } else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) {
      out(static_cast<CUdeviceptr*>(value)) = reservation_of(region).first;
    } else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE) {
      out(static_cast<std::size_t*>(value)) = reservation_of(region).second;
    } else {
      require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, cudaErrorNotSupported);
      out(static_cast<int*>(value)) = region.device->ordinal();
    }
  });
}
