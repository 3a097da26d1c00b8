// usage: groups order|slow|slow_sender|slow_receiver|killed|many|none NAME, on 4 ranks. Two
// communicators, of which the first has that name, and in which rank 2 is at fault.
#include <nccl.h>
#include <shmem.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#ifdef ON_GPU
#include <cuda_runtime.h>
#endif

namespace {

constexpr std::size_t kCount = 1001;

ncclComm_t make_comm(const char* name) {
  static ncclUniqueId id;
  if (shmem_my_pe() == 0) ncclGetUniqueId(&id);
  shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &id, sizeof id, 0);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.commName = name;
  ncclComm_t comm = nullptr;
  ncclCommInitRankConfig(&comm, shmem_n_pes(), id, shmem_my_pe(), &config);
  return comm;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string bug = argv[1];
  shmem_init();
  const int rank = shmem_my_pe();
  std::vector<float> on_host(kCount);
  void* data = on_host.data();
#ifdef ON_GPU
  cudaSetDevice(rank);
  cudaMalloc(&data, kCount * sizeof(float));
  const auto finish = cudaDeviceSynchronize;
#else
  const auto finish = [] {};
#endif
  ncclComm_t first = make_comm(argv[2]);
  ncclComm_t second = make_comm("second");
  for (int step = 0; step < (bug == "many" ? 600 : 5); step++) {
    if (rank == 2 && bug.find("slow") == 0) usleep(100'000);
    if (rank == 2 && bug == "killed" && step == 3) usleep(500'000), raise(SIGKILL);
    if (rank == 2 && bug == "order" && step == 3) std::swap(first, second);
    if (bug == "slow_sender" || bug == "slow_receiver") {
      (rank >= 2) == (bug == "slow_sender")
          ? ncclSend(data, 3, ncclFloat, rank ^ 2, first, nullptr)
          : ncclRecv(data, 3, ncclFloat, rank ^ 2, first, nullptr);
    } else {
      ncclAllReduce(data, data, kCount, ncclFloat, ncclSum, first, nullptr);
      ncclAllReduce(data, data, kCount, ncclFloat, ncclSum, second, nullptr);
    }
    finish();
  }
  ncclCommDestroy(first);
  ncclCommDestroy(second);
  shmem_finalize();
}
