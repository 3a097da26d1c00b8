// For tests that are themselves CUDA programs.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#define EXPECT_CUDA(call, code) EXPECT_STREQ(cudaGetErrorName(call), #code)
#define EXPECT_OK(call) EXPECT_CUDA(call, cudaSuccess)

namespace sundog::test {

using Ints = std::vector<int>;

// Zeroed managed memory.
class Cells {
 public:
  explicit Cells(std::size_t count = 1) : count_(count) {
    EXPECT_OK(cudaMallocManaged(&data_, count * sizeof(int)));
    std::fill_n(data_, count, 0);
  }
  Cells(const Cells&) = delete;
  Cells& operator=(const Cells&) = delete;
  ~Cells() { cudaFree(data_); }

  operator int*() const { return data_; }
  int* get() const { return data_; }

  // Their values once all work is done.
  Ints read() const {
    EXPECT_OK(cudaGetLastError());
    EXPECT_OK(cudaDeviceSynchronize());
    return {data_, data_ + count_};
  }

 private:
  std::size_t count_;
  int* data_ = nullptr;
};

template <class Value>
Ints table(int count, Value value) {
  Ints values;
  for (int i = 0; i < count; i++) values.push_back(static_cast<int>(value(i)));
  return values;
}

template <class Body>
__global__ void run(Body body) {
  body();
}

template <class Value>
__global__ void tabulate(int* cells, Value value) {
  const int rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  cells[rank] = static_cast<int>(value(rank));
}

// What `value` gives each thread of one block, from its rank.
template <class Value>
Ints on_threads(dim3 block, Value value) {
  const Cells cells(block.x * block.y * block.z);
  tabulate<<<1, block>>>(cells.get(), value);
  return cells.read();
}

__device__ inline void await(const volatile int* word, int value) {
  while (*word < value) {
  }
}

}  // namespace sundog::test
