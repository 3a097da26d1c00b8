// usage: large_grids processes|threads|mixed RANKS
//
// Allreduces by NCCL, in turn with kernels on its device API of which one would fill the GPU. The
// odd ranks among `mixed` processes use device 0 before their own.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "large_grids.cuh"

// Each device has its own.
__device__ int addend;

__global__ void by_address(int* sums, ncclWindow_t window, const ncclDevComm* comm) {
  sum_over_ranks(sums, addend, window, *comm);
}

extern "C" __global__ void by_structure(Arguments arguments) {
  sum_over_ranks(arguments.sums, addend, arguments.window, arguments.comm);
}

// Nothing in its name or its arguments says that it waits.
__global__ void by_memory(const void* memory) {
  const auto& arguments = *static_cast<const Arguments*>(memory);
  sum_over_ranks(arguments.sums, addend, arguments.window, arguments.comm);
}

namespace {

struct Rank {
  int rank;
  int size;
  ncclComm_t comm = nullptr;
  Arguments arguments = {};
  Arguments* on_gpu = nullptr;

  void enqueue(cudaStream_t stream) const {
    int* const sums = arguments.sums;
    MUST(cudaMemsetAsync(sums, 0, kCount * sizeof(int), stream));
    by_address<<<kBlocks, kThreads, 0, stream>>>(sums, arguments.window, &on_gpu->comm);
    MUST(ncclAllReduce(sums, sums, kCount, ncclInt, ncclSum, comm, stream));
    const cudaLaunchConfig_t config{kBlocks, kThreads, 0, stream, nullptr, 0};
    MUST(cudaLaunchKernelEx(&config, by_structure, arguments));
  }

  // Two kernel nodes, by the two calls that add one. The second gets its arguments after
  // instantiation.
  cudaGraphExec_t build_by_hand() {
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t nodes[2] = {};
    int* sums = arguments.sums;
    ncclDevComm* comm_on_gpu = &on_gpu->comm;
    void* words[] = {&sums, &arguments.window, &comm_on_gpu};
    cudaGraphNodeParams any{};
    any.type = cudaGraphNodeTypeKernel;
    any.kernel.func = reinterpret_cast<void*>(by_address);
    any.kernel.gridDim = dim3(kBlocks);
    any.kernel.blockDim = dim3(kThreads);
    any.kernel.kernelParams = words;
    const cudaKernelNodeParams launch{any.kernel.func, kBlocks, kThreads, 0, words, nullptr};
    MUST(cudaGraphCreate(&graph, 0));
#if CUDART_VERSION < 13000
    MUST(cudaGraphAddNode(&nodes[0], graph, nullptr, 0, &any));
#else
    MUST(cudaGraphAddNode(&nodes[0], graph, nullptr, nullptr, 0, &any));
#endif
    sums = nullptr;
    MUST(cudaGraphAddKernelNode(&nodes[1], graph, nodes, 1, &launch));
    cudaGraphExec_t runnable = nullptr;
    MUST(cudaGraphInstantiate(&runnable, graph));
    sums = arguments.sums;
    MUST(cudaGraphExecKernelNodeSetParams(runnable, nodes[1], &launch));
    MUST(cudaGraphDestroy(graph));
    return runnable;
  }

  // After two kernels, and an allreduce between them if `has_allreduce`.
  void check(cudaStream_t stream, bool has_allreduce = true) const {
    std::vector<int> sums(kCount);
    MUST(cudaMemcpyAsync(sums.data(), arguments.sums, kCount * sizeof(int), cudaMemcpyDefault,
                         stream));
    MUST(cudaStreamSynchronize(stream));
    const int addends = size * (size + 1) / 2;
    for (const int sum : sums) MUST(sum - addends * ((has_allreduce ? size : 1) * size + 1));
  }

  void run(const ncclUniqueId& id) {
    const int own_addend = rank + 1;
    void* memory = nullptr;
    ncclDevCommRequirements requirements = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
    requirements.lsaBarrierCount = kBlocks;
    MUST(cudaSetDevice(rank));
    MUST(cudaMemcpyToSymbol(addend, &own_addend, sizeof own_addend));
    MUST(ncclCommInitRank(&comm, size, id, rank));
    MUST(ncclMemAlloc(&memory, kCount * sizeof(int)));
    MUST(ncclCommWindowRegister(comm, memory, kCount * sizeof(int), &arguments.window, 0));
    MUST(ncclDevCommCreate(comm, &requirements, &arguments.comm));
    MUST(cudaMalloc(&arguments.sums, kCount * sizeof(int)));
    MUST(cudaMalloc(&on_gpu, sizeof arguments));
    MUST(cudaMemcpy(on_gpu, &arguments, sizeof arguments, cudaMemcpyDefault));
    MUST(cudaDeviceSynchronize());

    cudaStream_t own = nullptr;
    MUST(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
    int round = 0;
    for (cudaStream_t stream : {own, cudaStream_t{}, cudaStreamPerThread}) {
      if (round++ % size == rank) usleep(50'000);
      enqueue(stream);
      check(stream);
    }
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    MUST(cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal));
    enqueue(own);
    MUST(cudaStreamEndCapture(own, &graph));
    MUST(cudaGraphInstantiate(&runnable, graph));
    for (int replay = 0; replay < 3; replay++) MUST(cudaGraphLaunch(runnable, own));
    check(own);

    MUST(cudaGraphExecDestroy(runnable));
    MUST(cudaGraphDestroy(graph));

    runnable = build_by_hand();
    MUST(cudaMemsetAsync(arguments.sums, 0, kCount * sizeof(int), own));
    if (rank == 1) usleep(50'000);
    MUST(cudaGraphLaunch(runnable, own));
    check(own, false);
    MUST(cudaGraphExecDestroy(runnable));

    MUST(cudaMemsetAsync(arguments.sums, 0, kCount * sizeof(int), own));
    if (rank == 2) usleep(50'000);
    for (int launch = 0; launch < 2; launch++) by_memory<<<kBlocks, kThreads, 0, own>>>(on_gpu);
    check(own, false);

    check_state_of_device(arguments, rank, size);
    MUST(ncclDevCommDestroy(comm, &arguments.comm));
    MUST(ncclCommWindowDeregister(comm, arguments.window));
    MUST(ncclMemFree(memory));
    MUST(ncclCommDestroy(comm));
    MUST(cudaDeviceReset());
    std::printf("right on rank %d\n", rank);
  }
};

struct Start {
  ncclUniqueId id;
  std::atomic<bool> has_id;
};

void run_rank(int rank, int size, Start& start) {
  alarm(60);
  if (rank == 0) {
    MUST(ncclGetUniqueId(&start.id));
    start.has_id = true;
  }
  while (!start.has_id) usleep(1000);
  Rank{rank, size}.run(start.id);
}

}  // namespace

int main(int argc, char** argv) {
  MUST(argc - 3);
  const std::string mode = argv[1];
  const int size = std::atoi(argv[2]);
  auto& start = *static_cast<Start*>(
      mmap(nullptr, sizeof(Start), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; rank++) {
    if (mode == "threads") {
      threads.emplace_back(run_rank, rank, size, std::ref(start));
    } else if (fork() == 0) {
      if (mode == "mixed" && rank % 2 == 1) MUST(cudaFree(nullptr));
      run_rank(rank, size, start);
      return 0;
    }
  }
  for (std::thread& thread : threads) thread.join();
  for (int status = 0; wait(&status) > 0;) MUST(status);
}
