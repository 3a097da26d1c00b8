// A large grid that depends on every kind of state that a device keeps for a kernel.
#include <vector>

#include "large_grids.cuh"

namespace {

constexpr int kSharedBytes = 60'000;  // more than a kernel gets without asking

__constant__ int factor;
__device__ int term;
__managed__ int managed_term = 100;

__device__ __noinline__ int product() { return factor * term; }
__device__ int (*indirect)() = product;

__global__ void with_state(Arguments arguments) {
  static int launches;
  extern __shared__ int shared[];
  shared[kSharedBytes / sizeof(int) - 1] = indirect() + managed_term;
  __syncthreads();
  sum_over_ranks(arguments.sums, shared[kSharedBytes / sizeof(int) - 1], arguments.window,
                 arguments.comm);
  if (blockIdx.x + threadIdx.x == 0 && ++launches == 3) printf("third launch\n");
}

}  // namespace

// The last launch is replayed from a graph, with a factor that has changed since the capture.
void check_state_of_device(const Arguments& arguments, int rank, int size) {
  MUST(cudaFuncSetAttribute(with_state, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
  MUST(cudaMemcpyToSymbol(term, &rank, sizeof rank));
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{kBlocks,  kThreads, kSharedBytes, cudaStreamPerThread,
                                  &cluster, 1};
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  MUST(cudaStreamBeginCapture(config.stream, cudaStreamCaptureModeThreadLocal));
  MUST(cudaLaunchKernelEx(&config, with_state, arguments));
  MUST(cudaStreamEndCapture(config.stream, &graph));
  MUST(cudaGraphInstantiate(&runnable, graph));

  std::vector<int> sums(kCount);
  for (int round = 1; round <= 3; round++) {
    MUST(cudaMemcpyToSymbol(factor, &round, sizeof round));
    MUST(cudaMemset(arguments.sums, 0, kCount * sizeof(int)));
    MUST(round < 3 ? cudaLaunchKernelEx(&config, with_state, arguments)
                   : cudaGraphLaunch(runnable, config.stream));
    MUST(cudaMemcpy(sums.data(), arguments.sums, kCount * sizeof(int), cudaMemcpyDefault));
    for (const int sum : sums) MUST(sum - (round * size * (size - 1) / 2 + 100 * size));
  }
  MUST(cudaGraphExecDestroy(runnable));
  MUST(cudaGraphDestroy(graph));
}
