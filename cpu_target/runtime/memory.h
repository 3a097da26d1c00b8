// The books of the memory that CUDA knows. All of it is ordinary memory, but a copy to or from any
// other behaves differently, and programs ask what a pointer is.
#pragma once

#include <memory>
#include <optional>

#include "cpu_target/runtime/device.h"

namespace sundog::cpu_cuda {

// Counts bytes against the machine's memory, as a GPU has only so much. Throws if they do not fit.
class Charge {
 public:
  explicit Charge(std::size_t bytes);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

 private:
  std::size_t bytes_;
};

// From the C library and not rounded up, so that a sanitizer or Valgrind knows its very bounds.
struct Allocation {
  static constexpr std::size_t kAlignment = 256;

  explicit Allocation(std::size_t bytes);
  ~Allocation();

  std::optional<Charge> charge;
  void* start = nullptr;
};

struct Region {
  enum class Origin { kAllocated, kRegistered, kMapped, kVariable };

  char* start;
  std::size_t bytes;
  cudaMemoryType type;
  Origin origin;
  const Device* device;
  std::shared_ptr<void> owner = nullptr;  // released with the region
  int home = device->number();            // the device that it is on, which may be hidden here
  std::uint64_t id = 0;                   // which add_region() gives it, and never gives again
};

// Says whether it was added, which it is not if it overlaps another.
bool add_region(Region region);

std::optional<Region> find_region(const void* address);

// Throws `otherwise` unless a region of that origin starts there.
Region remove_region(const void* start, Region::Origin origin,
                     cudaError_t otherwise = cudaErrorInvalidValue);

// The reserved addresses that a mapped region lies among, as their start and size.
std::pair<CUdeviceptr, std::size_t> reservation_of(const Region& region);

// Removes an Allocation's region, which then owns it.
Region take_allocation(void* address, bool is_host);

void free_all(const Device& device);

inline char* pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }
inline CUdeviceptr address_of(const void* start) { return reinterpret_cast<CUdeviceptr>(start); }

}  // namespace sundog::cpu_cuda
