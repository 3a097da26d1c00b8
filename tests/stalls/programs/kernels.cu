// usage: kernels CASE [FILE]     Run on 3 PEs, with SUNDOG_KERNEL_CHECKS. PE 1 is the odd one out.
// Where it is held back, that lasts until FILE exists.
#include <nvshmem.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <string>

namespace {

constexpr int kOdd = 1;
constexpr int kCells = 25;
constexpr std::size_t kManyCells = 100'000;

const char* release_file;
int shared_mappings_until_private = -1;

void hold_back() {
  printf("%d\n", getpid());
  fflush(stdout);
  for (int naps = 0; access(release_file, F_OK) != 0; naps++) {
    if (naps == 3000) abort();
    usleep(10'000);
  }
}

__global__ void meet() { nvshmemx_barrier_all_block(); }

__global__ void await(int* word) { nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 1); }

// Works for two seconds or so, and then signals every PE.
__global__ void work_and_signal(int* word) {
  for (const long long start = clock64(); clock64() - start < 3'000'000'000;) __nanosleep(100'000);
  for (int pe = 0; pe < nvshmem_n_pes(); pe++) nvshmem_int_p(word, 1, pe);
}

__global__ void put(int* cells, int count) { nvshmemx_int_put_block(cells, cells, count, 0); }

__global__ void increment(char* bytes) { nvshmem_int_atomic_inc(reinterpret_cast<int*>(bytes), 0); }

void run(const std::string& name, int* cells) {
  const bool is_odd = nvshmem_my_pe() == kOdd;
  if (name == "late_for_kernel" || name == "late_for_stream") {
    if (is_odd) hold_back();
    name == "late_for_stream" ? nvshmemx_barrier_all_on_stream(nullptr) : meet<<<1, 64>>>();
  } else if (name == "mixed_forms") {
    if (is_odd) nvshmemx_barrier_all_on_stream(nullptr);
    if (is_odd) cudaDeviceSynchronize();
    nvshmem_barrier_all();
  } else if (name == "killed_in_kernel") {
    is_odd ? work_and_signal<<<1, 1>>>(cells + 1) : await<<<1, 32>>>(cells);
    if (is_odd) usleep(1'000'000);
    if (is_odd) raise(SIGKILL);
  } else if (name == "slow_kernel" || name == "no_signal") {
    if (is_odd && name == "slow_kernel") work_and_signal<<<1, 1>>>(cells);
    nvshmem_int_wait_until(cells, NVSHMEM_CMP_EQ, 1);
  } else if (name == "late_mismatch") {
    auto* many = static_cast<int*>(nvshmem_calloc(kManyCells + 1, sizeof(int)));
    for (int call = 1; call <= 4; call++) {
      const std::size_t count = call < 4 ? 1 : kManyCells + (is_odd ? 1 : 0);
      nvshmemx_int_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, many, many, count, nullptr);
    }
  } else if (name == "within_block" || name == "past_block") {
    if (is_odd) put<<<1, 32>>>(cells, name == "past_block" ? kCells + 2 : kCells);
  } else if (name == "after_free") {
    nvshmem_free(cells);
    if (is_odd) put<<<1, 32>>>(cells, 1);
  } else if (name == "misaligned") {
    if (is_odd) increment<<<1, 1>>>(reinterpret_cast<char*>(cells) + 2);
  }
}

}  // namespace

#ifdef SUNDOG_CPU_TARGET
// A mock of a broken path between two GPUs: one of the device mappings keeps its stores to itself.
extern "C" void* mmap(void* address, size_t bytes, int access, int flags, int fd, off_t offset) {
  if (access == PROT_NONE && (flags & MAP_SHARED) && shared_mappings_until_private-- == 0) {
    flags ^= MAP_SHARED | MAP_PRIVATE;
  }
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, access, flags, fd, offset));
}
#endif

int main(int argc, char** argv) {
  const std::string name = argv[1];
  release_file = argv[argc - 1];
  nvshmem_init();
  // Its own scratch comes first, and then PE 0's.
  if (name == "dead_path" && nvshmem_my_pe() == kOdd) shared_mappings_until_private = 1;
  cudaSetDevice(name == "one_gpu" ? 0 : nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  auto* cells = static_cast<int*>(nvshmem_calloc(kCells, sizeof(int)));
  nvshmem_barrier_all();
  run(name, cells);
  cudaDeviceSynchronize();  // Sundog must report a mistake, so CUDA's own error is ignored
  nvshmem_finalize();
  if (name != "after_finalize") return 0;
  put<<<1, 1>>>(cells, 1);
  return cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1;
}
