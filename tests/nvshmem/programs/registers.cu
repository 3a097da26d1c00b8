// Kernels that make one kind of call each, to be compiled for the tools' reports alone.
#include <nvshmem.h>
#include <nvshmemx.h>

extern "C" {

__global__ void scalar_put(int* dest, int value, int pe) { nvshmem_int_p(dest, value, pe); }

__global__ void thread_put(float* dest, const float* source, size_t count, int pe) {
  nvshmem_float_put(dest, source, count, pe);
}

__global__ void block_put(float* dest, const float* source, size_t count, int pe) {
  nvshmemx_float_put_block(dest, source, count, pe);
}

__global__ void block_get(float* dest, const float* source, size_t count, int pe) {
  nvshmemx_float_get_block(dest, source, count, pe);
}

__global__ void halo_steps(char* halo, const char* edge, size_t slice, uint64_t* signals,
                           int steps) {
  const int right = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  const size_t at = blockIdx.x * slice;
  uint64_t* const arrived = signals + blockIdx.x;
  for (int step = 1; step <= steps; step++) {
    nvshmemx_putmem_signal_block(halo + at, edge + at, slice, arrived, step, NVSHMEM_SIGNAL_SET,
                                 right);
    if (threadIdx.x == 0) nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_GE, step);
    __syncthreads();
  }
}

__global__ void barrier() { nvshmemx_barrier_all_block(); }

__global__ void allreduce(nvshmem_team_t team, float* dest, const float* source, size_t count) {
  nvshmemx_float_sum_reduce_block(team, dest, source, count);
}

__global__ void allreduce_steps(float* dest, const float* source, size_t count, int steps) {
  for (int step = 0; step < steps; step++) {
    nvshmemx_float_sum_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, count);
  }
}

__global__ void broadcast(nvshmem_team_t team, float* dest, const float* source, size_t count) {
  nvshmemx_float_broadcast_block(team, dest, source, count, 0);
}

__global__ void fcollect(nvshmem_team_t team, float* dest, const float* source, size_t count) {
  nvshmemx_float_fcollect_block(team, dest, source, count);
}
}

// The device linker drops a kernel that the host never names.
template <class... Kernels>
int name(Kernels... kernels) {
  cudaFuncAttributes attributes{};
  return (cudaFuncGetAttributes(&attributes, kernels) | ...);
}

int main() {
  return name(scalar_put, thread_put, block_put, block_get, halo_steps, barrier, allreduce,
              allreduce_steps, broadcast, fcollect);
}
