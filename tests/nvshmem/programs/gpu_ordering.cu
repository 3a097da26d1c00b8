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
constexpr int kScalarRounds = 45;
constexpr std::size_t kLongest = 30'001;
__device__ void let_next_kernel_start() {}
#else
constexpr int kHandOffs = 30'000;
constexpr int kChains = 150;
constexpr int kScalarRounds = 30'000;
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

// Terms so unlike that their sum depends on their order.
__device__ float term(int round, int pe, unsigned i) {
  return static_cast<float>((round * 7 + pe * 13 + i) % 251) * (pe % 3 == 1 ? 0x1p19F : 1.0F);
}

// Sums of one packet take turns with longer ones in the same mailboxes, with no other meeting.
template <bool ByWarp>
__global__ void sum_in_turn(float* source, float* apart, int* wrong) {
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  const auto sync = [] { ByWarp ? __syncwarp() : __syncthreads(); };
  for (int round = 0; round < kScalarRounds; round++) {
    const unsigned count = round % 5 == 4 ? 9 : 1 + round % 2;
    float* const dest = round % 3 == 0 ? source : apart;
    if (round % 16 == nvshmem_my_pe()) __nanosleep(5000);
    if (thread == count) dest[thread] = -1;
    if (thread < count) source[thread] = term(round, nvshmem_my_pe(), thread);
    ByWarp ? nvshmemx_float_sum_reduce_warp(NVSHMEM_TEAM_WORLD, dest, source, count)
           : nvshmemx_float_sum_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    if (thread <= count) {
      float sum = 0;
      for (int pe = 0; pe < nvshmem_n_pes(); pe++) sum += term(round, pe, thread);
      if (dest[thread] != (thread < count ? sum : -1)) atomicAdd(wrong, 1);
    }
    sync();
  }
}

// A PE whose last warp is short takes the general path, and must still meet the others.
void scalar_sums() {
  const Symmetric<float> values(32);
  const Symmetric<int> wrong;
  sum_in_turn<true><<<1, 32>>>(values.get(), values.get() + 17, wrong.get());
  sum_in_turn<false><<<1, dim3(8, 12)>>>(values.get(), values.get() + 17, wrong.get());
  sum_in_turn<false><<<1, me() == 1 ? 40 : 64>>>(values.get() + 1, values.get() + 16, wrong.get());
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
  run_cases({{"hand_offs", hand_offs},
             {"chains", chains},
             {"scalar_sums", scalar_sums},
             {"uneven_offsets", uneven_offsets}},
            argc, argv);
  nvshmem_finalize();
}
