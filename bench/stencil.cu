// A halo plan on GPUs, with its field in the symmetric heap and then in ordinary GPU memory.
#include "stencil.cuh"
#include "stencil_plan.h"

int main() {
  nvshmem_init();
  stencil::check(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  for (const int edge : {32, 128, 256}) {
    const stencil::Cube cube(edge, nvshmem_n_pes(), nvshmem_my_pe());
    const sundog_halo_t halo = stencil::plan_for(cube);
    const auto measure = [&](const char* name, void* field) {
      const auto exchange = [&](cudaStream_t stream) {
        sundog_halo_exchange_on_stream(&halo, &field, stream);
      };
      print(cube, name, time_on_gpu(cube, static_cast<double*>(field), exchange, [] {
              nvshmem_barrier_all();
            }));
    };
    measure("block", nvshmem_malloc(halo.max_field_bytes));
    measure("private_block", stencil::allocate<double>(cube.cells()));
    sundog_halo_destroy(&halo);
  }
  nvshmem_finalize();
}
