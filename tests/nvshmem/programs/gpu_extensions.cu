// usage: gpu_extensions CASE...     NVSHMEM's calls that are no rows of its table.
#include <unistd.h>

#include "gpu_harness.cuh"

namespace checks {
namespace {

int right() { return (me() + 1) % pes(); }
int left() { return (me() + pes() - 1) % pes(); }

void delay_last_pe() {
  if (me() == pes() - 1) usleep(20'000);
}

struct Sums {
  double wide;
  float single;
  half narrow[2];
};

__global__ void add_to_first_pe(Sums* sums) {
  nvshmemx_double_atomic_add(&sums->wide, 0.25, 0);
  nvshmemx_float_atomic_fetch_add(&sums->single, 0.5F, 0);
  nvshmemx_half_atomic_add(&sums->narrow[threadIdx.x % 2], __float2half(1), 0);
}

void float_adds() {
  const Symmetric<Sums> sums;
  delay_last_pe();
  add_to_first_pe<<<2, 33>>>(sums.get());
  finish_kernels();
  nvshmem_barrier_all();
  const Sums got = load(sums.get());
  const int adders = me() == 0 ? pes() : 0;
  REQUIRE_EQ(got.wide, 16.5 * adders);
  REQUIRE_EQ(got.single, 33.0F * static_cast<float>(adders));
  REQUIRE_EQ(__half2float(got.narrow[0]), static_cast<float>(34 * adders));
  REQUIRE_EQ(__half2float(got.narrow[1]), static_cast<float>(32 * adders));
}

constexpr int kCount = 1001;

// Two counted puts, between which a flush frees the source.
__global__ void pass_on(int* dest, int* source, std::uint64_t* signal, int* wrong, int pe,
                        int from) {
  __shared__ char offered[16];
  nvshmemx_give_smem(offered, nvshmemx_ask_smem(NVSHMEMX_SMEM_MINIMUM));
  const nvshmemx_region_attrs_t attributes = {NVSHMEMX_REGION_HINT_BATCH_RMA, {0}};
  nvshmemx_region_handle_t region = 0;
  int errors = nvshmemx_region_start_block(&region, &attributes);
  for (int half = 0; half < 2; half++) {
    for (int i = threadIdx.x; i < kCount; i += blockDim.x) {
      source[i] = 10'000 * nvshmem_my_pe() + half * kCount + i;
    }
    __syncthreads();
    errors += nvshmemx_putmem_signal_counted_nbi_block(dest + half * kCount, source,
                                                       kCount * sizeof(int), signal, pe);
    nvshmemx_flush_block();
  }
  nvshmemx_flush_warp();
  errors += nvshmemx_region_stop_block(region);
  nvshmemx_signal_counted_wait_until(signal, 2 * sizeof(int) * kCount);
  errors += nvshmemx_signal_counted_load(signal) != 2 * sizeof(int) * kCount;
  for (int i = 0; i < 2 * kCount; i++) errors += dest[i] != 10'000 * from + i;
  atomicAdd(wrong, errors);
  nvshmemx_release_smem();
}

void counted_puts() {
  const Symmetric<int> data(3 * kCount + 1);
  const Symmetric<std::uint64_t> signal;
  int* dest = data.get();
  int* source = dest + 2 * std::size_t{kCount};
  int* wrong = source + kCount;
  std::uint64_t* word = signal.get();
  int to = right();
  int from = left();
  void* arguments[] = {&dest, &source, &word, &wrong, &to, &from};
  nvshmemx_collective_launch_attr_t launch{};
  launch.cuda_config.gridDim = 1;
  launch.cuda_config.blockDim = 96;
  const auto* kernel = reinterpret_cast<const void*>(pass_on);
  for (int round = 0; round < 2; round++) {
    delay_last_pe();
    REQUIRE_EQ(nvshmemx_collective_launch_attr(&launch, kernel, arguments), 0);
    finish_kernels();
    REQUIRE_EQ(load(wrong), 0);
    nvshmemx_signal_counted_reset(word);
    REQUIRE_EQ(load(word), 0U);
    nvshmem_barrier_all();
  }
  launch.cuda_config.gridDim = 1'000'000;
  const int status = nvshmemx_collective_launch_attr(&launch, kernel, arguments);
  REQUIRE_EQ(std::string(nvshmemx_status_string(status)),
             "NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED");
}

__global__ void find_largest(double2* dest, const double2* source) {
  nvshmemx_double2_maxloc_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, 2);
}

// The second element is a tie.
void maxloc() {
  const Symmetric<double2> pairs(4);
  for (double2* dest : {pairs.get() + 2, pairs.get()}) {
    store(pairs.get(), make_double2(me() == 1 ? 9 : -me(), 50 + me()));
    store(pairs.get() + 1, make_double2(-3, 50 - me()));
    delay_last_pe();
    find_largest<<<1, 64>>>(dest, pairs.get());
    finish_kernels();
    REQUIRE_EQ(text(load(dest).x, " ", load(dest).y), "9 51");
    REQUIRE_EQ(text(load(dest + 1).x, " ", load(dest + 1).y), text("-3 ", 51 - pes()));
  }
}

#ifndef SUNDOG_CPU_TARGET
// Only the block's second four warps take part.
__global__ void trade_in_warpgroup(int* data, int* wrong, int pe, int from) {
  if (threadIdx.x < 128) return;
  for (int round = 0; round < 100; round++) {
    nvshmem_int_p(data + threadIdx.x, round + nvshmem_my_pe(), pe);
    nvshmemx_barrier_warpgroup(NVSHMEM_TEAM_WORLD);
    if (data[383 - threadIdx.x] != round + from) atomicAdd(wrong, 1);
    nvshmemx_barrier_warpgroup(NVSHMEM_TEAM_WORLD);
  }
}

void warpgroups() {
  const Symmetric<int> data(256);
  delay_last_pe();
  trade_in_warpgroup<<<1, 256>>>(data.get(), data.get(), right(), left());
  finish_kernels();
  REQUIRE_EQ(load(data.get()), 0);
}
#endif

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  int devices = 0;
  REQUIRE_CUDA(cudaGetDeviceCount(&devices));
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  attributes.args.cuda_device_id = (std::stoi(std::getenv("PMI_RANK")) + 1) % devices;
  nvshmemx_init_attr(0, &attributes);
  int chosen = -1;
  REQUIRE_CUDA(cudaGetDevice(&chosen));
  REQUIRE_EQ(chosen, attributes.args.cuda_device_id);
  Cases cases = {{"float_adds", float_adds}, {"counted_puts", counted_puts}, {"maxloc", maxloc}};
#ifndef SUNDOG_CPU_TARGET
  cases["warpgroups"] = warpgroups;
#endif
  run_cases(cases, argc, argv);
  nvshmem_finalize();
}
