// What comparing signatures costs an allreduce in a kernel.
// usage: sundog cc -O3 check_cost.cu -o check_cost && sundog run -n 4 ./check_cost
#include <nvshmem.h>

#include "check_cost.h"

using sundog::arch::Block;

template <class Group>
__global__ void sum(float* dest, const float* source, std::size_t count, int calls) {
  for (int call = 0; call < calls; call++) {
    nvshmemx_float_sum_reduce_block<Group>(NVSHMEM_TEAM_WORLD, dest, source, count);
  }
}

int main() {
  constexpr std::size_t kMaxCount = 1 << 20;
  nvshmem_init();
  cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  auto* source = static_cast<float*>(nvshmem_malloc(2 * kMaxCount * sizeof(float)));
  float* dest = source + kMaxCount;
  const std::vector<float> ones(kMaxCount, 1);
  cudaMemcpy(source, ones.data(), kMaxCount * sizeof(float), cudaMemcpyDefault);

  for (const std::size_t count : {std::size_t{2}, std::size_t{1024}, kMaxCount}) {
    const int calls = count == kMaxCount ? 40 : 4000;
    const auto batch = [&](auto kernel) {
      return [=] {
        float last = 0;
        cudaMemset(dest + count - 1, 0, sizeof last);
        kernel<<<1, 256>>>(dest, source, count, calls);
        cudaMemcpy(&last, dest + count - 1, sizeof last, cudaMemcpyDefault);
        if (last != static_cast<float>(nvshmem_n_pes())) nvshmem_global_exit(1);
      };
    };
    compare("device_allreduce", count * sizeof(float), calls, nvshmem_my_pe() == 0,
            batch(sum<Block>), batch(sum<Unchecked<Block>>));
  }
  nvshmem_finalize();
}
