// usage: gpu_ordering CASE...     Tries hard to make a PE read data that is no longer current.
#include "gpu_harness.cuh"

#ifndef SUNDOG_CPU_TARGET
#include <nv/target>
#endif

namespace checks {
namespace {

#ifdef SUNDOG_CPU_TARGET
constexpr int kHandOffs = 60;
constexpr int kChains = 2;
constexpr std::size_t kLongest = 30'001;
__device__ void let_next_kernel_start() {}
#else
constexpr int kHandOffs = 30'000;
constexpr int kChains = 150;
constexpr std::size_t kLongest = 3'000'001;
__device__ void let_next_kernel_start() {
  NV_IF_TARGET(NV_PROVIDES_SM_90, (cudaTriggerProgrammaticLaunchCompletion();));
}
#endif

constexpr int kCells = 64;

__device__ void await_in_turn(std::uint64_t* flag, std::uint64_t round) {
  const unsigned way = round % 4;
  if (way == 0) {
    nvshmem_signal_wait_until(flag, NVSHMEM_CMP_GE, round);
    return;
  }
  for (int polls = 0; polls < 1000; polls++) {
    if (way == 1 && nvshmem_uint64_test(flag, NVSHMEM_CMP_GE, round) != 0) return;
    if (way == 2 && nvshmem_uint64_test(flag, NVSHMEM_CMP_LT, round) == 0) return;
  }
  nvshmem_uint64_wait_until_any(flag, 1, nullptr, NVSHMEM_CMP_GE, round);
}

// A token goes round the ring. Each read leaves the cells in the L1 cache for the next round, and
// the thread that waits is in another warp than most that read.
__global__ void pass_token(int* cells, int* outgoing, std::uint64_t* flag, int* stale) {
  const int right = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  const auto send = [&](int round) {
    outgoing[threadIdx.x] = round;
    nvshmemx_int_put_signal_block(cells, outgoing, kCells, flag, round, NVSHMEM_SIGNAL_SET, right);
  };
  for (int round = 1; round <= kHandOffs; round++) {
    if (nvshmem_my_pe() == 0) send(round);
    if (threadIdx.x == 0) await_in_turn(flag, round);
    __syncthreads();
    if (cells[threadIdx.x] != round) atomicAdd(stale, 1);
    if (nvshmem_my_pe() != 0) send(round);
  }
}

void hand_offs() {
  const Symmetric<int> cells(kCells);
  const Symmetric<std::uint64_t> flag;
  const Symmetric<int> stale;
  const DeviceArray<int> outgoing(kCells);
  pass_token<<<1, kCells>>>(cells.get(), outgoing.get(), flag.get(), stale.get());
  finish_kernels();
  REQUIRE_EQ(load(stale.get()), 0);
}

__global__ void fill_late(unsigned* values, std::size_t count, unsigned value, unsigned delay) {
  let_next_kernel_start();
  __nanosleep(delay);
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    values[i] = value + i;
}

__global__ void count_wrong(const unsigned* values, std::size_t count, unsigned first,
                            unsigned step, int* wrong) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    if (values[i] != first + step * static_cast<unsigned>(i)) atomicAdd(wrong, 1);
}

// Each kernel needs the result of the one before, and the host never waits in between.
void chains() {
  const Symmetric<unsigned> even(kLongest);
  const Symmetric<unsigned> odd(kLongest);
  const Symmetric<int> wrong;
  const auto size = static_cast<unsigned>(pes());
  unsigned value = 0;
  for (int chain = 0; chain < kChains; chain++) {
    for (const std::size_t count : {std::size_t{1}, std::size_t{1001}, kLongest / 50, kLongest}) {
      const unsigned delay = chain % pes() == me() ? 50'000 : 0;
      fill_late<<<4, 128>>>(even.get(), count, ++value, delay);
      nvshmemx_uint_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, odd.get(), even.get(), count, nullptr);
      nvshmemx_uint_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, even.get(), odd.get(), count, nullptr);
      nvshmemx_uint_broadcast_on_stream(NVSHMEM_TEAM_WORLD, odd.get(), even.get(), count,
                                        chain % pes(), nullptr);
      count_wrong<<<4, 128>>>(odd.get(), count, value * size * size, size * size, wrong.get());
    }
  }
  finish_kernels();
  REQUIRE_EQ(load(wrong.get()), 0);
}

// A short sum goes by packets, so each PE may take it from anywhere in its heap.
void uneven_offsets() {
  const Symmetric<int> values(2 * pes());
  store(values.get() + me(), me() + 1);
  int* const sum = values.get() + pes() + me();
  nvshmem_int_sum_reduce(NVSHMEM_TEAM_WORLD, sum, values.get() + me(), 1);
  REQUIRE_EQ(load(sum), pes() * (pes() + 1) / 2);
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  nvshmem_init();
  pick_gpu();
  run_cases({{"hand_offs", hand_offs}, {"chains", chains}, {"uneven_offsets", uneven_offsets}},
            argc, argv);
  nvshmem_finalize();
}
