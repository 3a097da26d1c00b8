// A ring halo step between GPU buffers, by a kernel with NVSHMEM or by the host with MPI. The MPI
// version copies through pinned memory, as an MPI that does not know CUDA needs.
// usage: sundog cc -O3 -ccbin=mpic++ halo.cu && mpirun -np 4 ./a.out nvshmem|mpi
#include <mpi.h>
#include <nvshmem.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kSteps = 200;
constexpr int kMostBlocks = 16;
constexpr std::size_t kMostBytes = 4 << 20;

// Each block has a slice of the edge, and a signal of its own.
__global__ void steps(char* halo, const char* edge, std::size_t slice, std::uint64_t* signals) {
  const int right = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  const std::size_t at = blockIdx.x * slice;
  std::uint64_t* const arrived = signals + 16 * blockIdx.x;
  for (int step = 1; step <= kSteps; step++) {
    nvshmemx_putmem_signal_block(halo + at, edge + at, slice, arrived, step, NVSHMEM_SIGNAL_SET,
                                 right);
    if (threadIdx.x == 0) nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_GE, step);
    __syncthreads();
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  nvshmem_init();
  const bool by_mpi = argc > 1 && argv[1] == std::string("mpi");
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  const int left = (me + pes - 1) % pes;
  cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  auto* edge = static_cast<char*>(nvshmem_malloc(2 * kMostBytes));
  char* halo = edge + kMostBytes;
  auto* signals = static_cast<std::uint64_t*>(nvshmem_malloc(kMostBlocks * 128));
  char* pinned = nullptr;
  cudaMallocHost(&pinned, 2 * kMostBytes);
  cudaMemset(edge, me + 1, kMostBytes);

  for (const std::size_t bytes : {std::size_t{4096}, kMostBytes}) {
    std::vector<double> times;
    for (int repeat = 0; repeat < 5; repeat++) {
      cudaMemset(signals, 0, kMostBlocks * 128);
      cudaMemset(halo, 0, bytes);
      cudaDeviceSynchronize();
      nvshmem_barrier_all();
      const double start = MPI_Wtime();
      const int blocks = bytes == kMostBytes ? kMostBlocks : 1;
      if (!by_mpi) steps<<<blocks, blocks == 1 ? 256 : 1024>>>(halo, edge, bytes / blocks, signals);
      for (int step = 0; by_mpi && step < kSteps; step++) {
        cudaMemcpy(pinned, edge, bytes, cudaMemcpyDefault);
        MPI_Sendrecv(pinned, bytes, MPI_CHAR, (me + 1) % pes, 0, pinned + kMostBytes, bytes,
                     MPI_CHAR, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        cudaMemcpy(halo, pinned + kMostBytes, bytes, cudaMemcpyDefault);
      }
      cudaDeviceSynchronize();
      times.push_back((MPI_Wtime() - start) / kSteps);
      cudaMemcpy(pinned, halo, bytes, cudaMemcpyDefault);
      if (std::count(pinned, pinned + bytes, left + 1) != static_cast<long>(bytes))
        nvshmem_global_exit(1);
      nvshmem_barrier_all();
    }
    std::sort(times.begin(), times.end());
    if (me != 0) continue;
    bytes == kMostBytes ? std::printf("halo_%zu %.3f GB/s\n", bytes, bytes / times[2] / 1e9)
                        : std::printf("halo_%zu %.3f us\n", bytes, times[2] * 1e6);
  }
  nvshmem_finalize();
  MPI_Finalize();
}
