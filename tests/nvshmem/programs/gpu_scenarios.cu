// usage: gpu_scenarios CASE...     Ways to build and start a CUDA program, and mistakes in one.
#include <dlfcn.h>

#include <filesystem>

#include "gpu_harness.cuh"
#include "greeting.cuh"

namespace checks {
namespace {

int left() { return (me() + pes() - 1) % pes(); }

__global__ void identify(int2* identity) { *identity = {nvshmem_my_pe(), nvshmem_n_pes()}; }

// Must come first: nothing has been allocated yet.
void hello() {
  const DeviceArray<int2> identity;
  identify<<<1, 1>>>(identity.get());
  finish_kernels();
  REQUIRE_EQ(load(identity.get()).x, me());
  REQUIRE_EQ(load(identity.get()).y, pes());
}

void check_greeting(void (*greet)(int* slot, int value)) {
  const Symmetric<int> slot;
  greet(slot.get(), 1000);
  finish_kernels();
  REQUIRE_EQ(load(slot.get()), 1000 + left());
}

void greet_from_here(int* slot, int value) { greet_right<<<1, 1>>>(slot, value); }

void two_units() {
  check_greeting(greet_from_here);
  check_greeting(greet_from_other_unit);
}

void late_library() {
  const auto path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("other_unit.so");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) fail(dlerror());
  auto* greet = reinterpret_cast<void (*)(int*, int)>(dlsym(library, "greet_from_other_unit"));
  REQUIRE(greet != nullptr && greet != greet_from_other_unit);
  check_greeting(greet);
}

// Ends only if all blocks of all PEs are running at once.
__global__ void roll_call(int* present, int* blocks) {
  if (threadIdx.x != 0) return;
  for (int pe = 0; pe < nvshmem_n_pes(); pe++) nvshmem_int_atomic_inc(present, pe);
  nvshmem_int_wait_until(present, NVSHMEM_CMP_EQ, static_cast<int>(gridDim.x) * nvshmem_n_pes());
  *blocks = static_cast<int>(gridDim.x);
}

void collective_launch() {
  const auto* kernel = reinterpret_cast<const void*>(roll_call);
  const dim3 block(512);
  for (const bool choose : {false, true}) {
    const Symmetric<int> counts(2);
    int* present = counts.get();
    int* blocks = counts.get() + 1;
    void* arguments[] = {&present, &blocks};
    int share = 0;
    REQUIRE_EQ(nvshmemx_collective_launch_query_gridsize(kernel, block, arguments, 0, &share), 0);
    REQUIRE(share > 0);
    const dim3 grid = choose ? dim3(0, 0, 0) : dim3(share);
    REQUIRE_EQ(nvshmemx_collective_launch(kernel, grid, block, arguments, 0, nullptr), 0);
    finish_kernels();
    REQUIRE_EQ(load(blocks), share);
    REQUIRE_EQ(load(present), share * pes());
  }
}

// A program may size its grid by itself, and so leave no room for a kernel of Sundog's.
void full_grid() {
  const auto* kernel = reinterpret_cast<const void*>(roll_call);
  const Symmetric<int> counts(2);
  int* present = counts.get();
  int* blocks = counts.get() + 1;
  void* arguments[] = {&present, &blocks};
  int each = 0;
  int multiprocessors = 0;
  REQUIRE_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, 1024, 0));
  REQUIRE_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const int share = each * multiprocessors / pes();
  REQUIRE_EQ(nvshmemx_collective_launch(kernel, share, 1024, arguments, 0, nullptr), 0);
  finish_kernels();
  REQUIRE_EQ(load(present), share * pes());
}

// The first threads of each block add to a word of every PE, and keep what their own PE's held.
__global__ void count_everywhere(unsigned* count, unsigned long long* olds) {
  if (threadIdx.x >= 8) return;
  for (int pe = 0; pe < nvshmem_n_pes(); pe++) {
    nvshmem_uint_atomic_add(count, 1, pe);
    nvshmem_ulonglong_atomic_add(olds, nvshmem_uint_atomic_fetch_inc(count + 1, pe), pe);
  }
}

// More blocks than the GPU holds, all of which wait for other PEs' GPUs.
void crowded_atomics() {
  int multiprocessors = 0;
  REQUIRE_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const unsigned blocks = 3 * multiprocessors;
  const Symmetric<unsigned> counts(2);
  const Symmetric<unsigned long long> olds;
  count_everywhere<<<blocks, 1024>>>(counts.get(), olds.get());
  finish_kernels();
  nvshmem_barrier_all();
  const unsigned long long adds = 8ULL * blocks * pes();
  REQUIRE_EQ(load(counts.get()), adds);
  REQUIRE_EQ(load(olds.get()), adds * (adds - 1) / 2);
}

__global__ void add_through_pointer(int* count, int pe) {
  atomicAdd_system(static_cast<int*>(nvshmem_ptr(count, pe)), 1);
}

void own_atomics() {
  const Symmetric<int> count;
  add_through_pointer<<<1, 7>>>(count.get(), left());
  finish_kernels();
  nvshmem_barrier_all();
  REQUIRE_EQ(load(count.get()), 7);
}

__global__ void read_left(int* copy, const int* cells) {
  const int pe = (nvshmem_my_pe() + nvshmem_n_pes() - 1) % nvshmem_n_pes();
  copy[threadIdx.x] = nvshmem_int_g(cells + threadIdx.x, pe);
}

// A beginner's program: it picks no GPU, and reads and writes the heap from host loops.
void host_filled_heap() {
  constexpr int kCells = 100;
  const Symmetric<int> cells(kCells);
  const Symmetric<int> copy(kCells);
  for (int i = 0; i < kCells; i++) cells.get()[i] = me() * kCells + i;
  nvshmem_barrier_all();
  read_left<<<1, kCells>>>(copy.get(), cells.get());
  finish_kernels();
  for (int i = 0; i < kCells; i++) REQUIRE_EQ(copy.get()[i], left() * kCells + i);
  check_greeting(greet_from_here);
}

__global__ void sum_when_told(nvshmem_team_t team, int* cells) {
  nvshmem_int_wait_until(cells, NVSHMEM_CMP_EQ, 1);
  nvshmem_int_sum_reduce(team, cells + 1, cells, 1);
}

// The kernel goes on only after the destructions, and then uses one of the teams.
void destroy_beside_kernel() {
  const auto new_team = [] {
    nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
    REQUIRE_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team), 0);
    return team;
  };
  const Symmetric<int> cells(2);
  cudaStream_t stream = nullptr;
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const nvshmem_team_t used = new_team();
  sum_when_told<<<1, 1, 0, stream>>>(used, cells.get());
  nvshmem_team_destroy(used);
  for (int i = 0; i < 3; i++) nvshmem_team_destroy(new_team());
  nvshmem_int_p(cells.get(), 1, me());
  nvshmem_quiet();
  finish_kernels();
  REQUIRE_EQ(load(cells.get() + 1), pes());
  REQUIRE_CUDA(cudaStreamDestroy(stream));
  nvshmem_team_destroy(new_team());
}

__global__ void put_to(int* slot, int pe) { nvshmem_int_p(slot, 1, pe); }

void private_memory() {
  const DeviceArray<int> slot;
  store(slot.get(), 0);
  nvshmem_barrier_all();
  put_to<<<1, 1>>>(slot.get(), me());
  finish_kernels();
  REQUIRE_EQ(load(slot.get()), 1);
}

// PE 1 makes each of the mistakes below. Sundog must report it, so CUDA's own error is ignored.
void carry_on() {
  cudaDeviceSynchronize();
  nvshmem_barrier_all();
}

void bad_pe() {
  const Symmetric<int> slot;
  put_to<<<1, 64>>>(slot.get(), me() == 1 ? 77 : 0);
  carry_on();
}

__global__ void sum(int* values, std::size_t count) {
  nvshmemx_int_sum_reduce_block(NVSHMEM_TEAM_WORLD, values, values, count);
}

void counts_differ(std::size_t usual, std::size_t odd) {
  const Symmetric<int> values(1000);
  sum<<<1, 64>>>(values.get(), me() == 1 ? odd : usual);
  carry_on();
}

void host_access() {
  const Symmetric<int> slot;
  if (me() == 1) *static_cast<volatile int*>(slot.get()) = 1;
  carry_on();
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  nvshmem_init();
  run_cases({{"pick_gpu", pick_gpu},
             {"hello", hello},
             {"two_units", two_units},
             {"late_library", late_library},
             {"collective_launch", collective_launch},
             {"full_grid", full_grid},
             {"crowded_atomics", crowded_atomics},
             {"own_atomics", own_atomics},
             {"host_filled_heap", host_filled_heap},
             {"private_memory", private_memory},
             {"destroy_beside_kernel", destroy_beside_kernel},
             {"bad_pe", bad_pe},
             {"counts_differ", [] { counts_differ(555, 777); }},
             {"scalar_counts_differ", [] { counts_differ(1, 2); }},
             {"host_access", host_access}},
            argc, argv);
  nvshmem_finalize();
}
