// The harness for programs with kernels. A program includes this once.
#pragma once

#include <nvshmemx.h>

#include "harness.h"

#define REQUIRE_CUDA(call) REQUIRE_EQ(std::string(cudaGetErrorName(call)), "cudaSuccess")

namespace checks {

void copy_bytes(void* dest, const void* source, std::size_t bytes) {
  REQUIRE_CUDA(cudaMemcpy(dest, source, bytes, cudaMemcpyDefault));
  REQUIRE_CUDA(cudaStreamSynchronize(nullptr));  // a copy to the GPU may return before it lands
}

inline void pick_gpu() { REQUIRE_CUDA(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE))); }

inline void finish_kernels() {
  REQUIRE_CUDA(cudaGetLastError());
  REQUIRE_CUDA(cudaDeviceSynchronize());
}

// Ordinary, private GPU memory.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t count = 1) {
    REQUIRE_CUDA(cudaMalloc(&data_, count * sizeof(T)));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }

 private:
  T* data_ = nullptr;
};

}  // namespace checks
