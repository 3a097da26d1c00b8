// Looks for a size at which a collective takes longer than at some larger one. Each line is one
// call, type and alignment, over odd and round counts in turn. The tests check the data; this does
// not. With a prefix it prints every size of the lines that match.
// usage: sundog cc -O3 cliffs.cu -o cliffs && sundog run -n 5 ./cliffs [NAME_PREFIX]
#include <nccl.h>
#include <nvshmem.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kMostBytes = 32 << 20;  // in all of a PE's parts
constexpr nvshmem_team_t kWorld = NVSHMEM_TEAM_WORLD;

cudaStream_t stream;
char* dest;
char* source;
const char* prefix;

using Call = std::function<void(void* to, void* from, std::size_t count)>;

double microseconds(const Call& call, std::size_t skew, std::size_t count) {
  const int calls = count < 40'000 ? 24 : 6;
  const auto batch = [&] {
    for (int i = 0; i < calls; i++) call(dest + skew, source, count);
    if (cudaStreamSynchronize(stream) != cudaSuccess) nvshmem_global_exit(1);
  };
  batch();  // the smallest size follows the largest, which leaves every cache cold
  nvshmem_barrier_all();
  const auto start = std::chrono::steady_clock::now();
  batch();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

void sweep(const std::string& name, std::size_t width, std::size_t skew, const Call& call) {
  if (prefix != nullptr && name.rfind(prefix, 0) != 0) return;
  std::vector<std::pair<std::size_t, double>> times;
  for (std::size_t round = 64; round * width * nvshmem_n_pes() <= kMostBytes; round *= 2) {
    for (const std::size_t count : {round / 4 * 3 - 1, round - 1, round}) {
      times.emplace_back(count * width, 1e30);
    }
  }
  // The least of several passes: noise comes in spells, only adds time, and would pass for a cliff.
  for (int pass = 0; pass < 8; pass++) {
    for (auto& [bytes, time] : times)
      time = std::min(time, microseconds(call, skew, bytes / width));
  }
  if (nvshmem_my_pe() != 0) return;
  std::pair<double, std::size_t> worst{1, 0};
  double least_beyond = 1e30;
  for (auto size = times.rbegin(); size != times.rend(); ++size) {
    worst = std::max(worst, {size->second / least_beyond, size->first});
    least_beyond = std::min(least_beyond, size->second);
  }
  std::printf("%-36s %.2f at %zu bytes\n", name.c_str(), worst.first, worst.second);
  for (const auto& [bytes, time] : times) {
    if (prefix != nullptr) std::printf("  %zu %.1f us\n", bytes, time);
  }
}

void sweep_alignments(const std::string& name, std::size_t width, const Call& call) {
  sweep(name, width, 0, call);
  sweep(name + "_unaligned", width, width, call);
}

void sweep_nvshmem() {
  const auto with_floats = [](const char* name, auto call) {
    sweep_alignments(name, sizeof(float), [=](void* to, void* from, std::size_t count) {
      call(kWorld, static_cast<float*>(to), static_cast<float*>(from), count, stream);
    });
  };
  with_floats("nvshmem_allreduce", nvshmemx_float_sum_reduce_on_stream);
  with_floats("nvshmem_reducescatter", nvshmemx_float_sum_reducescatter_on_stream);
  with_floats("nvshmem_fcollect", nvshmemx_float_fcollect_on_stream);
  sweep_alignments("nvshmem_alltoall_bytes", 1, [](void* to, void* from, std::size_t count) {
    nvshmemx_alltoallmem_on_stream(kWorld, to, from, count, stream);
  });
}

void sweep_nccl(ncclComm_t comm) {
  constexpr std::size_t kWidths[ncclNumTypes] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  for (int index = 0; index < ncclNumTypes; index++) {
    const auto type = static_cast<ncclDataType_t>(index);
    const Call sum = [=](void* to, void* from, std::size_t count) {
      ncclAllReduce(from, to, count, type, ncclSum, comm, stream);
    };
    const std::string name = "nccl_allreduce_type" + std::to_string(index);
    type == ncclFloat ? sweep_alignments(name, 4, sum) : sweep(name, kWidths[index], 0, sum);
  }
  sweep_alignments("nccl_reducescatter_half", 2, [=](void* to, void* from, std::size_t count) {
    ncclReduceScatter(from, to, count, ncclHalf, ncclSum, comm, stream);
  });
  sweep_alignments("nccl_allgather_half", 2, [=](void* to, void* from, std::size_t count) {
    ncclAllGather(from, to, count, ncclHalf, comm, stream);
  });
  sweep_alignments("nccl_alltoall", 4, [=](void* to, void* from, std::size_t count) {
    ncclAlltoAll(from, to, count, ncclFloat, comm, stream);
  });
  sweep_alignments("nccl_broadcast_bytes", 1, [=](void* to, void* from, std::size_t count) {
    ncclBroadcast(from, to, count, ncclChar, 0, comm, stream);
  });
}

}  // namespace

int main(int argc, char** argv) {
  prefix = argc > 1 ? argv[1] : nullptr;
  nvshmem_init();
  cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  dest = static_cast<char*>(nvshmem_calloc(kMostBytes + 16, 1));
  source = static_cast<char*>(nvshmem_calloc(kMostBytes, 1));

  ncclUniqueId id;
  if (nvshmem_my_pe() == 0) {
    ncclGetUniqueId(&id);
    nvshmem_putmem(source, &id, sizeof id, 0);
  }
  nvshmem_barrier_all();
  nvshmem_getmem(&id, source, sizeof id, 0);
  ncclComm_t comm = nullptr;
  if (ncclCommInitRank(&comm, nvshmem_n_pes(), id, nvshmem_my_pe()) != ncclSuccess) return 1;

  sweep_nvshmem();
  sweep_nccl(comm);
  ncclCommDestroy(comm);
  nvshmem_finalize();
}
