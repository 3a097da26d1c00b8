// A halo plan on CPUs, with its field in the symmetric heap and then in ordinary memory.
#include "stencil_plan.h"

int main() {
  nvshmem_init();
  for (const int edge : {16, 64, 256}) {
    const stencil::Cube cube(edge, nvshmem_n_pes(), nvshmem_my_pe());
    const sundog_halo_t halo = stencil::plan_for(cube);
    const auto measure = [&](const char* name, void* field) {
      const auto slowest = [&](double own) { return sundog_halo_max(&halo, &own), own; };
      const auto exchange = [&] { sundog_halo_exchange(&halo, &field); };
      print(cube, name, time_on_host(cube, static_cast<double*>(field), exchange, slowest));
    };
    void* const symmetric = nvshmem_malloc(halo.max_field_bytes);
    measure("block", symmetric);
    nvshmem_free(symmetric);
    measure("private_block", std::vector<double>(cube.cells()).data());
    sundog_halo_destroy(&halo);
  }
  nvshmem_finalize();
}
