// The GPU's part of stencil.h: the timing, and the peers' packing.
#pragma once

#include <cuda_runtime.h>

#include "stencil.h"

namespace stencil {

inline void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

template <class T>
T* allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  check(cudaMemset(memory, 0, count * sizeof(T)));
  check(cudaDeviceSynchronize());
  return memory;
}

__global__ void fill(Cube cube, double* field) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < cube.cells()) field[i] = cube.value(i, false);
}

__global__ void verify(Cube cube, const double* field) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < cube.cells() && field[i] != cube.value(i, true)) __trap();
}

// The faster of exchanges that are queued one by one, and a graph of them.
template <class Exchange, class Barrier>
double time_on_gpu(const Cube& cube, double* field, Exchange exchange, Barrier barrier) {
  constexpr int kSteps = 100;
  const unsigned blocks = cube.cells() / 256 + 1;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto queue_steps = [&] {
    for (int step = 0; step < kSteps; step++) exchange(stream);
  };
  const auto measure = [&](auto queue) {
    std::vector<double> times;
    for (int repeat = 0; repeat < 7; repeat++) {
      fill<<<blocks, 256, 0, stream>>>(cube, field);
      check(cudaStreamSynchronize(stream));
      barrier();
      times.push_back(microseconds_of([&] { queue(), check(cudaStreamSynchronize(stream)); }) /
                      kSteps);
      barrier();
      verify<<<blocks, 256, 0, stream>>>(cube, field);
    }
    check(cudaStreamSynchronize(stream));
    return median_of(times);
  };
  const double one_by_one = measure(queue_steps);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  queue_steps();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  const double in_graph = measure([&] { check(cudaGraphLaunch(executable, stream)); });
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  print(cube, "queued", one_by_one);
  print(cube, "in_graph", in_graph);
  return std::min(one_by_one, in_graph);
}

// The part of a region that one block packs or unpacks, two cells at a time.
struct Chunk {
  static constexpr int kThreads = 256;
  static constexpr int kPairsOfAThread = 4;
  static constexpr int kCells = 2 * kThreads * kPairsOfAThread;

  Region region;
  int first;

  __device__ int packed_at() const { return region.packed_at + first; }
  __device__ int cells() const { return min(kCells, region.cells() - first); }

  template <bool Packs>
  __device__ void move(const Cube& cube, double* field, double* buffer) const {
    const auto pair_at = [&](unsigned i, bool is_in_field) {
      const int* const start = Packs ? region.source : region.dest;
      const unsigned row = i / region.size[2];
      const std::size_t cell =
          cube.at(start[0] + row / region.size[1], start[1] + row % region.size[1],
                  start[2] + i % region.size[2]);
      return reinterpret_cast<double2*>(is_in_field ? field + cell : buffer + region.packed_at + i);
    };
    double2 pairs[kPairsOfAThread];
#pragma unroll
    for (int k = 0, i = 2 * threadIdx.x; k < kPairsOfAThread; k++, i += 2 * kThreads) {
      if (i < cells()) pairs[k] = *pair_at(first + i, Packs);
    }
#pragma unroll
    for (int k = 0, i = 2 * threadIdx.x; k < kPairsOfAThread; k++, i += 2 * kThreads) {
      if (i < cells()) *pair_at(first + i, !Packs) = pairs[k];
    }
  }
};

struct Chunks {
  explicit Chunks(const Cube& cube) {
    std::vector<Chunk> chunks;
    for (const Region& region : regions_of(cube)) {
      for (int first = 0; first < region.cells(); first += Chunk::kCells)
        chunks.push_back({region, first});
      cells += region.cells();
    }
    // Opposite faces of the last axis share lines of memory, so their chunks go together.
    std::stable_sort(chunks.begin(), chunks.end(), [&](const Chunk& a, const Chunk& b) {
      return std::pair(a.region.to ^ cube.rank, a.first) <
             std::pair(b.region.to ^ cube.rank, b.first);
    });
    count = static_cast<int>(chunks.size());
    all = allocate<Chunk>(count);
    check(cudaMemcpy(all, chunks.data(), count * sizeof(Chunk), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  Chunk* all;
  int count;
  int cells = 0;
};

}  // namespace stencil
