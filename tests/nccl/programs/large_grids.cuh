// What the two files of large_grids share. Each is a module of its own.
#pragma once

#include <nccl.h>
#include <nccl_device.h>

#include <cstdio>
#include <cstdlib>

#define MUST(call) ((call) == 0 ? void() : (std::printf("FAILED %s\n", #call), std::exit(1)))

constexpr int kBlocks = 1004;
constexpr int kThreads = 512;
constexpr int kCount = kBlocks * kThreads;

struct Arguments {
  int* sums;
  ncclWindow_t window;
  ncclDevComm comm;
};

// Replaces each of `sums` with its sum over the ranks, and their addends.
inline __device__ void sum_over_ranks(int* sums, int addend, ncclWindow_t window,
                                      const ncclDevComm& comm) {
  ncclLsaBarrierSession<ncclCoopCta> barrier(ncclCoopCta(), comm, ncclTeamTagLsa(), blockIdx.x);
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  static_cast<int*>(ncclGetLocalPointer(window, 0))[i] = sums[i] + addend;
  barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel);
  sums[i] = 0;
  for (int peer = 0; peer < comm.nRanks; peer++)
    sums[i] += static_cast<const int*>(ncclGetLsaPointer(window, 0, peer))[i];
  barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel);
}

// In large_grids_state.cu. Its kernel prints a line at its third launch on a device.
void check_state_of_device(const Arguments& arguments, int rank, int size);
