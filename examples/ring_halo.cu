// ring_halo.c on the GPU: the threads at the two ends read the neighbours' cells from the kernel.
//
//   sundog cc ring_halo.cu -o ring_halo && sundog run -n 4 ./ring_halo
#include <nvshmem.h>
#include <nvshmemx.h>

#include "check_cuda.h"
#include "ring.h"

__global__ void step(int* next, const int* cells) {
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  const int i = threadIdx.x;
  const int left = i > 0 ? cells[i - 1] : nvshmem_int_g(&cells[CELLS - 1], (me + pes - 1) % pes);
  const int right = i < CELLS - 1 ? cells[i + 1] : nvshmem_int_g(&cells[0], (me + 1) % pes);
  next[i] = left + cells[i] + right;
}

int main() {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  // Choose a GPU before the first allocation. With more PEs than GPUs, Sundog shares them out.
  CHECK_CUDA(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  cudaStream_t stream;
  CHECK_CUDA(cudaStreamCreate(&stream));

  int copy[CELLS];
  for (int i = 0; i < CELLS; i++) copy[i] = initial_cell(me * CELLS + i);

  // Steps alternate between two arrays, so a PE never writes what a neighbour is still reading.
  int* cells[2];
  for (int*& array : cells) array = static_cast<int*>(nvshmem_malloc(sizeof copy));
  CHECK_CUDA(cudaMemcpyAsync(cells[0], copy, sizeof copy, cudaMemcpyHostToDevice, stream));

  for (int s = 0; s < STEPS; s++) {
    // The stream waits for the neighbours; the host goes on.
    nvshmemx_barrier_all_on_stream(stream);
    step<<<1, CELLS, 0, stream>>>(cells[(s + 1) % 2], cells[s % 2]);
    CHECK_CUDA(cudaGetLastError());
  }
  CHECK_CUDA(cudaMemcpyAsync(copy, cells[STEPS % 2], sizeof copy, cudaMemcpyDeviceToHost, stream));
  CHECK_CUDA(cudaStreamSynchronize(stream));

  const int status = check_cells(copy, me, nvshmem_n_pes());
  for (int* array : cells) nvshmem_free(array);
  CHECK_CUDA(cudaStreamDestroy(stream));
  nvshmem_finalize();
  return status;
}
