// What the two files of preloaded_grids share. Each is a module of its own.
#pragma once

// A kernel that takes a type of this name counts as one that waits.
struct ncclDevComm {
  int* arrivals;  // for each block, and then whether any has given up
  int devices;
};

constexpr int kBlocks = 1001;

inline __device__ void meet_other_devices(ncclDevComm comm) {
  constexpr long long kMostCycles = 20'000'000'000;
  volatile int* const arrivals = comm.arrivals;
  if (threadIdx.x == 0) {
    atomicAdd(&comm.arrivals[blockIdx.x], 1);
    const long long start = clock64();
    while (arrivals[blockIdx.x] < comm.devices && arrivals[kBlocks] == 0) {
      if (clock64() - start > kMostCycles) arrivals[kBlocks] = 1;
    }
  }
  __syncthreads();
}

__global__ void second(ncclDevComm comm);
