// The one part of CUB that the CPU target has.
#pragma once
#pragma GCC system_header

#include "../../cuda_runtime.h"

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};

#define SUNDOG_OPERATOR(name, expression)                            \
  struct name {                                                      \
    template <class T>                                               \
    __host__ __device__ T operator()(const T& a, const T& b) const { \
      return expression;                                             \
    }                                                                \
  }
SUNDOG_OPERATOR(Sum, a + b);
SUNDOG_OPERATOR(Min, b < a ? b : a);
SUNDOG_OPERATOR(Max, a < b ? b : a);
#undef SUNDOG_OPERATOR

// As in CUB, only thread 0 gets the result, and the storage is free after the next barrier.
template <class T, int kWidth, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kHeight = 1,
          int kDepth = 1>
class BlockReduce {
  static constexpr int kThreads = kWidth * kHeight * kDepth;

 public:
  struct TempStorage {
    T values[kThreads];
  };

  BlockReduce() : storage_(own_storage()) {}
  explicit BlockReduce(TempStorage& storage) : storage_(storage) {}

  template <class Combine>
  T Reduce(T value, Combine combine, int count = kThreads) {
    T* const values = storage_.values;
    values[sundog::cpu_cuda::rank_in_block()] = value;
    __syncthreads();
    if (sundog::cpu_cuda::rank_in_block() != 0) return value;
    // In pairs, which rounds about as well as a GPU's tree does.
    count = min(count, kThreads);
    for (int distance = 1; distance < count; distance *= 2) {
      for (int i = 0; i + distance < count; i += 2 * distance) {
        values[i] = combine(values[i], values[i + distance]);
      }
    }
    return values[0];
  }

  template <int kItems, class Combine>
  T Reduce(T (&items)[kItems], Combine combine) {
    T value = items[0];
    for (int i = 1; i < kItems; i++) value = combine(value, items[i]);
    return Reduce(value, combine);
  }

  T Sum(T value, int count = kThreads) { return Reduce(value, cub::Sum(), count); }

  template <int kItems>
  T Sum(T (&items)[kItems]) {
    return Reduce(items, cub::Sum());
  }

 private:
  static TempStorage& own_storage() {
    thread_local TempStorage storage;
    return storage;
  }

  TempStorage& storage_;
};

}  // namespace cub
