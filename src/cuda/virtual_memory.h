// GPU memory that processes can share, by CUDA's virtual memory management. The device's context
// must be current.
#pragma once

#include <map>

#include "base/descriptor.h"
#include "cuda/cuda.h"
#include "cuda/driver.h"

namespace sundog::cuda {

// A descriptor of the allocation that is mapped at `address`; empty if that cannot be shared.
Descriptor export_allocation(void* address);

// Addresses on the GPU, and the memory that has been mapped at them. The memory lives until the
// last process unmaps it.
class AddressRange {
 public:
  AddressRange(Context context, std::size_t bytes);
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;
  ~AddressRange();

  char* start() const { return host_pointer(start_); }

  // Maps new memory, and returns a descriptor for peers to map; an empty one if the GPU is full.
  Descriptor create(std::size_t offset, std::size_t bytes);

  // The same for the allocation that is mapped at `buffer`; empty if that cannot be shared.
  Descriptor alias(std::size_t offset, std::size_t bytes, void* buffer);

  // Maps memory that another PE created. On another GPU it is reached by peer-to-peer.
  void import(std::size_t offset, std::size_t bytes, const Descriptor& memory,
              const std::string& owner);
  CUresult try_import(std::size_t offset, std::size_t bytes, const Descriptor& memory);

  // Lets this process's other GPUs use all of it, where they have peer-to-peer.
  void open_to_other_gpus() const;

  void unmap(std::size_t offset);

 private:
  CUresult map(std::size_t offset, std::size_t bytes, CUmemGenericAllocationHandle handle);
  CUresult map_and_export(std::size_t offset, std::size_t bytes,
                          CUmemGenericAllocationHandle handle, Descriptor& memory);

  Context context_;
  int gpu_ = 0;
  CUdeviceptr start_ = 0;
  std::size_t bytes_;
  std::map<std::size_t, std::size_t> pieces_;  // from an offset to a size
};

}  // namespace sundog::cuda
