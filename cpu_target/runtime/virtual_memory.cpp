// The driver's virtual memory calls. Physical memory is a memfd, which is also its shareable
// handle.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <map>

#include "base/descriptor.h"
#include "base/log.h"
#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/memory.h"

namespace sundog::cpu_cuda {
namespace {

constexpr std::size_t kGranule = 2 << 20;
constexpr const char* kFileName = "sundog-device-";  // and then the device's number
constexpr int kReservation = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Physical {
  Descriptor file;
  std::size_t bytes = 0;
  const Device* device = nullptr;
  int home = 0;                  // the number of the device that it is on
  std::optional<Charge> charge;  // none if it was imported
};

struct Reservations {
  std::mutex mutex;
  std::map<CUdeviceptr, std::size_t> sizes;  // by their starts
};

auto& physicals() { return the<Handles<CUmemGenericAllocationHandle, Physical>>(); }

void require_granules(std::size_t address, std::size_t bytes) {
  require(bytes != 0 && (address | bytes) % kGranule == 0);
}

Descriptor duplicate(int fd) {
  Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  require(static_cast<bool>(copy), cudaErrorOperatingSystem);
  return copy;
}

int home_of(const Descriptor& file) {
  const std::string name =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.get()));
  const std::size_t at = name.find(kFileName);
  require(at != std::string::npos);
  return std::stoi(name.substr(at + std::strlen(kFileName)));
}

}  // namespace

// Any other region stands for itself.
std::pair<CUdeviceptr, std::size_t> reservation_of(const Region& region) {
  const std::lock_guard lock(the<Reservations>().mutex);
  const auto& sizes = the<Reservations>().sizes;
  const auto next = sizes.upper_bound(address_of(region.start));
  if (region.origin == Region::Origin::kMapped && next != sizes.begin()) return *std::prev(next);
  return {address_of(region.start), region.bytes};
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return driver_call([&] { out(bytes) = kGranule; });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
  return driver_call([&] {
    alignment = std::max(alignment, kGranule);
    require_granules(0, bytes);
    require(address != nullptr && std::has_single_bit(alignment) && flags == 0);
    void* const wider = mmap(nullptr, bytes + alignment, PROT_NONE, kReservation, -1, 0);
    require(wider != MAP_FAILED, cudaErrorMemoryAllocation);
    const std::size_t slack = (0 - address_of(wider)) % alignment;
    *address = address_of(wider) + slack;
    if (slack != 0) munmap(wider, slack);
    munmap(pointer(*address + bytes), alignment - slack);
    const std::lock_guard lock(the<Reservations>().mutex);
    the<Reservations>().sizes[*address] = bytes;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return driver_call([&] {
    require_granules(address, bytes);
    const std::lock_guard lock(the<Reservations>().mutex);
    require(munmap(pointer(address), bytes) == 0);
    the<Reservations>().sizes.erase(address);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return driver_call([&] {
    require_granules(0, bytes);
    require(handle != nullptr && properties != nullptr && flags == 0);
    require(properties->requestedHandleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            cudaErrorNotSupported);
    // The memory is a file, and to grow one past this limit would kill the process.
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (bytes > limit.rlim_cur) {
      sundog::say("the CPU target's shared memory exceeds the limit on files; raise ulimit -f");
      throw Failure{cudaErrorMemoryAllocation};
    }
    auto memory = std::make_shared<Physical>();
    memory->bytes = bytes;
    memory->device = &Device::at(properties->location.id);
    memory->charge.emplace(bytes);
    memory->home = memory->device->number();
    const std::string name = kFileName + std::to_string(memory->home);
    memory->file = sundog::Descriptor(memfd_create(name.c_str(), MFD_CLOEXEC));
    require(memory->file && ftruncate(memory->file.get(), static_cast<off_t>(bytes)) == 0,
            cudaErrorOperatingSystem);
    *handle = physicals().add(std::move(memory));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return driver_call([&] { physicals().remove(handle); });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return driver_call([&] {
    const std::optional<Region> region = find_region(address);
    require(handle != nullptr && region && region->origin == Region::Origin::kMapped);
    require(region->owner != nullptr, cudaErrorNotSupported);
    *handle = physicals().add(std::static_pointer_cast<Physical>(region->owner));
  });
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return driver_call([&] {
    require(descriptor != nullptr && flags == 0);
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, cudaErrorNotSupported);
    *static_cast<int*>(descriptor) = duplicate(physicals().find(handle)->file.get()).release();
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
  return driver_call([&] {
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, cudaErrorNotSupported);
    auto memory = std::make_shared<Physical>();
    memory->file = duplicate(static_cast<int>(address_of(descriptor)));
    struct stat status {};
    require(handle != nullptr && fstat(memory->file.get(), &status) == 0 && status.st_size > 0);
    memory->bytes = status.st_size;
    memory->device = &Device::current();
    memory->home = home_of(memory->file);
    *handle = physicals().add(std::move(memory));
  });
}

// An imported mapping does not keep its descriptor: with many peers, they would run out.
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return driver_call([&] {
    const std::shared_ptr<Physical> memory = physicals().find(handle);
    require_granules(address, bytes);
    require(offset == 0 && flags == 0 && bytes <= memory->bytes);
    require(add_region({pointer(address), bytes, cudaMemoryTypeDevice, Region::Origin::kMapped,
                        memory->device, memory->charge ? memory : nullptr, memory->home}));
    if (mmap(pointer(address), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, memory->file.get(), 0) ==
        MAP_FAILED) {
      remove_region(pointer(address), Region::Origin::kMapped);
      throw Failure{cudaErrorMemoryAllocation};
    }
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return driver_call([&] {
    require_granules(address, bytes);
    for (const CUdeviceptr end = address + bytes; address < end;) {
      const Region region = remove_region(pointer(address), Region::Origin::kMapped);
      require(mmap(region.start, region.bytes, PROT_NONE, kReservation | MAP_FIXED, -1, 0) !=
                  MAP_FAILED,
              cudaErrorOperatingSystem);
      address += region.bytes;
    }
  });
}

// What any device may do, all may.
CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  return driver_call([&] {
    static_assert(CU_MEM_ACCESS_FLAGS_PROT_READWRITE == (PROT_READ | PROT_WRITE));
    const std::optional<Region> region = find_region(pointer(address));
    require(access != nullptr && region);
    int protection = PROT_NONE;
    for (size_t i = 0; i < count; i++) {
      require(has_peer_access() || Device::at(access[i].location.id).number() == region->home,
              cudaErrorInvalidDevice);
      protection |= access[i].flags & (PROT_READ | PROT_WRITE);
    }
    require(mprotect(pointer(address), bytes, protection) == 0);
  });
}
