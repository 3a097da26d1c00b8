// usage: device_api [BLOCKS]
//
// Kernels on NCCL's device API, which are compiled with Sundog's headers and with NVIDIA's.
// One thread drives every device.
#include <nccl.h>
#include <nccl_device.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../../../api/nccl/device_layouts.h"

namespace {

using sundog::nccl::DeviceLayout;

constexpr DeviceLayout layout_of(unsigned version) {
  for (const DeviceLayout& layout : sundog::nccl::kDeviceLayouts) {
    if (layout.first_version <= version && version <= layout.last_version) return layout;
  }
  return {};
}

constexpr DeviceLayout kLayout = layout_of(NCCL_VERSION_CODE);
constexpr std::size_t kHeader = NCCL_VERSION_CODE >= 22900 ? 16 : 0;

#define AT(Type, field, offset) static_assert(offsetof(Type, field) == (offset))

static_assert(sizeof(ncclDevComm) == kLayout.comm_bytes);
static_assert(sizeof(ncclDevCommRequirements) == kLayout.requirements_bytes);
static_assert(sizeof(ncclWindow_vidmem) <= 104 && sizeof(ncclDevCommWindowTable) == 776);
AT(ncclDevComm, rank, kLayout.rank);
AT(ncclDevComm, resourceWindow, kLayout.rank + 32);
AT(ncclDevComm, resourceWindow_inlined.lsaFlatBase, kLayout.resource_base);
AT(ncclDevComm, resourceWindow_inlined.stride4G, kLayout.resource_stride);
AT(ncclDevComm, lsaBarrier, kLayout.lsa_barrier);
AT(ncclWindow_vidmem, stride4G, 24);
AT(ncclTeamRequirements, multimem, 20);
AT(ncclDevResourceRequirements, ginCounterCount, 36);
AT(ncclDevCommRequirements, lsaBarrierCount, kHeader + 24);
AT(ncclDevCommRequirements, ginCounterCount, kHeader + 52);
#if NCCL_VERSION_CODE >= 22907
AT(ncclDevComm, abortFlag, kLayout.abort_flag);
AT(ncclDevCommRequirements, ginConnectionType, 72);
AT(ncclCommProperties, hostRmaSupport, 44);
#endif
#if NCCL_VERSION_CODE >= 23000
AT(ncclDevComm, hybridLsaBarrier, kLayout.hybrid_barrier);
AT(ncclDevCommRequirements, worldGinBarrierCount, 88);
#endif
#if NCCL_VERSION_CODE >= 23100
AT(ncclDevComm, ginContextStride, kLayout.gin_context_stride);
AT(ncclDevCommRequirements, cftCaps, 108);
AT(ncclCommProperties, devCommRuntimeVersionSize, 136);
#endif
#if NCCL_VERSION_CODE >= 23206 || !defined(NCCL_H_)
AT(ncclWindow_vidmem, lsaPeerDelta4G, 96);
#endif

#define MUST(call) ((call) == 0 ? void() : (std::printf("FAILED %s\n", #call), std::exit(1)))

constexpr int kCount = 10'007;
constexpr int kRounds = 20;

// Each round every rank writes its numbers, and then sums everyone's.
__global__ void sum_in_rounds(ncclDevComm comm, ncclWindow_t window, const int* buffer,
                              int* wrong) {
  ncclLsaBarrierSession<ncclCoopCta> barrier(ncclCoopCta(), comm, ncclTeamTagLsa(), blockIdx.x);
  if (ncclFindWindow(ncclCoopWarp(), comm, buffer + 5) != window) atomicAdd(wrong, 1);
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  const int step = gridDim.x * blockDim.x;
  auto* const own = static_cast<int*>(ncclGetLocalPointer(window, 0));
  for (int round = 0; round < kRounds; round++) {
    for (int i = first; i < kCount; i += step) own[i] = i + round * comm.rank;
    barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel);
    for (int i = first; i < kCount; i += step) {
      int difference = 0;
      for (int peer = 0; peer < comm.nRanks; peer++) {
        const void* const theirs = round % 2 == 0 ? ncclGetLsaPointer(window, 0, peer)
                                                  : ncclGetPeerPointer(window, 0, peer);
        difference |= static_cast<const int*>(theirs)[i] - (i + round * peer);
      }
      if (difference != 0) atomicAdd(wrong, 1);
    }
    barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel);
  }
}

struct Rank {
  char* memory;
  int* buffer;
  int* wrong;
  ncclWindow_t window;
  ncclDevComm device_comm;
};

}  // namespace

int main(int argc, char** argv) {
  const int blocks = argc > 1 ? std::atoi(argv[1]) : 3;
  int ranks = 0;
  MUST(cudaGetDeviceCount(&ranks));
  std::vector<ncclComm_t> comms(ranks);
  std::vector<Rank> all(ranks);
  MUST(ncclCommInitAll(comms.data(), ranks, nullptr));
  const auto each = [&](auto body) {
    for (int rank = 0; rank < ranks; rank++) {
      MUST(cudaSetDevice(rank));
      body(all[rank], comms[rank]);
    }
  };
#if NCCL_VERSION_CODE >= 22900
  ncclDevCommRequirements requirements = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
#else
  ncclDevCommRequirements requirements{};
#endif
  requirements.lsaBarrierCount = blocks;

  MUST(ncclGroupStart());
  each([&](Rank& own, ncclComm_t comm) {
    MUST(ncclMemAlloc(reinterpret_cast<void**>(&own.memory), 1 << 20));
    MUST(cudaMemset(own.memory, 0, 1 << 20));
    own.wrong = reinterpret_cast<int*>(own.memory);
    own.buffer = reinterpret_cast<int*>(own.memory + NCCL_WIN_REQUIRED_ALIGNMENT);
    MUST(ncclCommWindowRegister(comm, own.buffer, kCount * sizeof(int), &own.window, 0));
    MUST(ncclDevCommCreate(comm, &requirements, &own.device_comm));
  });
  MUST(ncclGroupEnd());
  // The second launch goes on from the epochs of the first.
  for (int launch = 0; launch < 2; launch++) {
    each([&](Rank& own, ncclComm_t /*comm*/) {
      sum_in_rounds<<<blocks, 64>>>(own.device_comm, own.window, own.buffer, own.wrong);
    });
  }
  each([](Rank& own, ncclComm_t /*comm*/) {
    int wrong = -1;
    MUST(cudaMemcpy(&wrong, own.wrong, sizeof wrong, cudaMemcpyDefault));
    MUST(wrong);
    MUST(cudaMemcpy(&wrong, own.buffer + 9, sizeof wrong, cudaMemcpyDefault));
    MUST(wrong - 9 - (kRounds - 1) * own.device_comm.rank);
  });
#if NCCL_VERSION_CODE >= 22907
  // An abort ends a kernel that waits in vain, and frees its memory only then.
  MUST(cudaSetDevice(--ranks));
  sum_in_rounds<<<1, 64>>>(all[ranks].device_comm, all[ranks].window, all[ranks].buffer,
                           all[ranks].wrong);
  MUST(ncclCommAbort(comms[ranks]));
  MUST(cudaDeviceSynchronize());
#endif
  each([](Rank& own, ncclComm_t comm) {
    MUST(ncclDevCommDestroy(comm, &own.device_comm));
    MUST(ncclCommWindowDeregister(comm, own.window));
    MUST(ncclMemFree(own.memory));
    MUST(ncclCommDestroy(comm));
  });
  std::printf("right on %zu ranks\n", all.size());
}
