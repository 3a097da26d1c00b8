// What the CPU target's executor costs. Times are the process's CPU time, summed over its cores, so
// they depend little on what else the machine is doing.
//
//   sundog cc --target cpu -O2 bench/cpu_target.cu -o cpu_target && ./cpu_target
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

__global__ void mark(int* cells) { cells[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void meet(int rounds) {
  for (int round = 0; round < rounds; round++) __syncthreads();
}

__global__ void shuffle(int rounds) {
  for (int round = 0, value = 0; round < rounds; round++) value = __shfl_xor_sync(~0U, value, 1);
}

// Ends only once every thread of the grid has started, and none has ended.
__global__ void crowd(unsigned* started) {
  atomicAdd(started, 1);
  if (threadIdx.x == 0) {
    while (atomicAdd(started, 0) < gridDim.x * blockDim.x) __nanosleep(0);
  }
  __syncthreads();
}

void finish() {
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

// The median of five runs.
template <class Launch>
double nanoseconds_each(double count, Launch launch) {
  std::array<std::clock_t, 5> times;
  for (std::clock_t& time : times) {
    const std::clock_t start = std::clock();
    launch();
    finish();
    time = std::clock() - start;
  }
  std::sort(times.begin(), times.end());
  return 1e9 * times[times.size() / 2] / CLOCKS_PER_SEC / count;
}

}  // namespace

int main() {
  constexpr int kThreads = 1 << 22;
  constexpr int kRounds = 64;
  int* cells = nullptr;
  cudaMalloc(&cells, kThreads * sizeof(int));

  std::printf("ns for each thread\n%6s %8s %14s %14s %14s\n", "block", "launch", "launch+barrier",
              "barrier", "shuffle");
  for (const int block : {32, 256, 1024}) {
    const int blocks = kThreads / block;
    std::printf("%6d %8.1f %14.1f %14.1f %14.1f\n", block,
                nanoseconds_each(kThreads, [&] { mark<<<blocks, block>>>(cells); }),
                nanoseconds_each(kThreads / 4, [&] { meet<<<blocks / 4, block>>>(1); }),
                nanoseconds_each(kThreads, [&] { meet<<<blocks / kRounds, block>>>(kRounds); }),
                nanoseconds_each(kThreads, [&] { shuffle<<<blocks / kRounds, block>>>(kRounds); }));
  }

  cudaMemset(cells, 0, sizeof(int));
  crowd<<<100, 1000>>>(reinterpret_cast<unsigned*>(cells));
  finish();
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  std::printf("100,000 resident threads: the process peaked at %ld MiB\n", usage.ru_maxrss >> 10);
}
