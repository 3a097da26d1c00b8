// usage: halo_bugs BUG, on 3 PEs. A ring's halo on the plain API, in which one slip hangs the job.
#include <nvshmem.h>
#include <nvshmemx.h>

#include <string>

enum Bug { kNone, kWrongSignal, kEqualsStep, kEarlyStop };
constexpr int kSteps = 3;

// signals[0] is raised by the left neighbour, and signals[1] by the right one.
__global__ void exchange(int* ghosts, uint64_t* signals, Bug bug) {
  const int me = nvshmem_my_pe();
  const int side = static_cast<int>(blockIdx.x);
  const int neighbour = (me + (side == 0 ? 1 : nvshmem_n_pes() - 1)) % nvshmem_n_pes();
  const int steps = bug == kEarlyStop && me == 2 ? kSteps - 1 : kSteps;
  for (int step = 1; step <= steps; step++) {
    nvshmem_int_put_signal(ghosts + side, &me, 1, signals + (bug == kWrongSignal ? 0 : side),
                           bug == kEqualsStep ? 2 : 1, NVSHMEM_SIGNAL_ADD, neighbour);
    nvshmem_signal_wait_until(signals + side, bug == kEqualsStep ? NVSHMEM_CMP_EQ : NVSHMEM_CMP_GE,
                              step);
  }
}

int main(int, char** argv) {
  const std::string name = argv[1];
  nvshmem_init();
  cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  auto* const ghosts = static_cast<int*>(nvshmem_malloc(2 * sizeof(int)));
  auto* const signals = static_cast<uint64_t*>(nvshmem_calloc(2, sizeof(uint64_t)));
  exchange<<<2, 1>>>(ghosts, signals,
                     name == "signal"   ? kWrongSignal
                     : name == "equals" ? kEqualsStep
                                        : kEarlyStop);
  cudaDeviceSynchronize();
  nvshmem_barrier_all();
  nvshmem_finalize();
}
