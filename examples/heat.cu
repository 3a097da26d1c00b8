// Heat spreads from a corner of a cube whose faces wrap around. Each PE has a block of the cube.
// usage: sundog cc heat.cu && sundog run -n 8 ./a.out [cells along an edge]
#include <sundog.h>

#include <vector>

#include "check_cuda.h"

constexpr int kSteps = 40;

__host__ __device__ double at_first(int z, int y, int x) { return 1.0 / (1 + z + 2 * y + 3 * x); }

// A cell's next temperature, if `u` gives that of the cell so far away on each axis.
#define UPDATED(u)  \
  (u(0, 0, 0) / 4 + \
   (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1)) / 8)

// A block of threads has one row of cells. Step 0 sets the first temperatures.
__global__ void step(sundog_halo_t halo, double* next, const double* old, int t) {
  for (int z = blockIdx.y, y = blockIdx.x, x = threadIdx.x; x < halo.cells[2]; x += blockDim.x) {
    const auto near = [&](int i, int j, int k) {
      return old[sundog_halo_index(&halo, z + i, y + j, x + k)];
    };
    next[sundog_halo_index(&halo, z, y, x)] =
        t > 0 ? UPDATED(near) : at_first(halo.first[0] + z, halo.first[1] + y, halo.first[2] + x);
  }
}

std::vector<double> solve_serially(int n) {
  std::vector<double> u(n * n * n), next(u.size());
  for (int t = 0; t <= kSteps; t++, u.swap(next)) {
    for (int cell = 0; cell < n * n * n; cell++) {
      const int z = cell / n / n, y = cell / n % n, x = cell % n;
      const auto near = [&](int i, int j, int k) {
        return u[((z + i + n) % n * n + (y + j + n) % n) * n + (x + k + n) % n];
      };
      next[cell] = t > 0 ? UPDATED(near) : at_first(z, y, x);
    }
  }
  return u;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 45;
  nvshmem_init();
  CHECK_CUDA(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  sundog_halo_config_t config{};
  config.dims = 3;
  config.element_bytes = sizeof(double);
  for (int axis = 0; axis < 3; axis++) {
    config.cells[axis] = n;
    config.width[axis][0] = config.width[axis][1] = config.periodic[axis] = 1;
  }
  sundog_halo_t halo;
  sundog_halo_create(NVSHMEM_TEAM_WORLD, &config, &halo);

  void *u = nvshmem_malloc(halo.max_field_bytes), *next = nvshmem_malloc(halo.max_field_bytes);
  for (int t = 0; t <= kSteps; t++, std::swap(u, next)) {
    if (t > 0) sundog_halo_exchange_on_stream(&halo, &u, nullptr);
    step<<<dim3(halo.cells[1], halo.cells[0]), 32>>>(halo, (double*)next, (double*)u, t);
  }

  std::vector<double> own(halo.field_bytes / sizeof(double)), serial = solve_serially(n);
  CHECK_CUDA(cudaMemcpy(own.data(), u, halo.field_bytes, cudaMemcpyDeviceToHost));
  const double* const block = &serial[(halo.first[0] * n + halo.first[1]) * n + halo.first[2]];
  double error = 0;
  for (int z = 0; z < halo.cells[0]; z++)
    for (int y = 0; y < halo.cells[1]; y++)
      for (int x = 0; x < halo.cells[2]; x++)
        error += fabs(own[sundog_halo_index(&halo, z, y, x)] - block[(z * n + y) * n + x]);
  sundog_halo_sum(&halo, &error);
  if (nvshmem_my_pe() == 0) printf("%s a serial run\n", error < 1e-9 ? "matches" : "DIFFERS from");
  nvshmem_finalize();
  return error < 1e-9 ? 0 : 1;
}
