#pragma once

#include <sys/mman.h>

#include "base/error.h"
#include "cuda/driver.h"

namespace sundog::cuda {

// Zeroed host memory that a GPU maps. It is ours, not the driver's, so that our threads can still
// read it after the context has gone.
class Pinned {
 public:
  Pinned(CUcontext context, std::size_t bytes)
      : context_(context),
        bytes_(bytes),
        start_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) fail_errno("allocate host memory");
    const ContextScope scope(context);
    const CUresult result = driver().cuMemHostRegister(start_, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) munmap(start_, bytes);
    check(result, "map host memory for the GPU");
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() {
    const ContextScope scope(context_);
    driver().cuMemHostUnregister(start_);
    munmap(start_, bytes_);
  }

  template <class T>
  T* at(std::size_t offset = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(start_) + offset);
  }

 private:
  CUcontext context_;
  std::size_t bytes_;
  void* start_;
};

}  // namespace sundog::cuda
