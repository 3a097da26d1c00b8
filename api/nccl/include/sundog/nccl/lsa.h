// What kernels do by loads and stores: teams, pointers into windows, and barriers.
#pragma once

#include <cuda/atomic>

#include "sundog/nccl/device_types.h"

struct ncclTeamTagWorld {};
struct ncclTeamTagLsa {};
struct ncclTeamTagRail {};

// The threads that make a call together.

struct ncclCoopThread {
  __device__ int thread_rank() const { return 0; }
  __device__ int size() const { return 1; }
  __device__ void sync() const {}
};

struct ncclCoopWarp {
  __device__ int thread_rank() const { return static_cast<int>(threadIdx.x % 32); }
  __device__ int size() const { return 32; }
  __device__ void sync() const { __syncwarp(); }
};

struct ncclCoopCta {
  __device__ int thread_rank() const { return static_cast<int>(threadIdx.x); }
  __device__ int size() const { return static_cast<int>(blockDim.x); }
  __device__ void sync() const { __syncthreads(); }
};

inline __device__ ncclTeam ncclTeamWorld(const ncclDevComm& comm) {
  return {comm.nRanks, comm.rank, 1};
}

inline __device__ ncclTeam ncclTeamLsa(const ncclDevComm& comm) {
  return {comm.lsaSize, comm.lsaRank, 1};
}

inline __device__ ncclTeam ncclTeamRail(const ncclDevComm& comm) {
  return {comm.nRanks / comm.lsaSize, comm.rank / comm.lsaSize, comm.lsaSize};
}

inline __device__ int ncclTeamRankToWorld(const ncclDevComm& comm, ncclTeam team, int rank) {
  return comm.rank + (rank - team.rank) * team.stride;
}

inline __device__ int ncclTeamRankToLsa(const ncclDevComm& comm, ncclTeam team, int rank) {
  return comm.lsaRank + (rank - team.rank) * team.stride;
}

// A window never changes, and __ldg lets the compiler take its fields out of loops that store.
inline __device__ void* ncclGetLsaPointer(ncclWindow_t window, size_t offset, int lsa_rank) {
  const unsigned long long base =
      __ldg(reinterpret_cast<unsigned long long*>(&window->lsaFlatBase));
  const uint64_t slot = static_cast<uint32_t>(lsa_rank) * __ldg(&window->stride4G);
  return reinterpret_cast<void*>(base + (slot << 32) + offset);
}

inline __device__ void* ncclGetPeerPointer(ncclWindow_t window, size_t offset, ncclTeam team,
                                           int peer) {
  return ncclGetLsaPointer(window, offset,
                           __ldg(&window->lsaRank) + (peer - team.rank) * team.stride);
}

inline __device__ void* ncclGetPeerPointer(ncclWindow_t window, size_t offset, int peer) {
  return ncclGetPeerPointer(window, offset, {0, __ldg(&window->worldRank), 1}, peer);
}

inline __device__ void* ncclGetLocalPointer(ncclWindow_t window, size_t offset) {
  return ncclGetLsaPointer(window, offset, __ldg(&window->lsaRank));
}

inline __device__ void* ncclGetResourceBufferLsaPointer(const ncclDevComm& comm,
                                                        ncclDevResourceHandle handle, int peer) {
  const uint64_t slot = static_cast<uint32_t>(peer) * comm.resourceWindow_inlined.stride4G;
  return comm.resourceWindow_inlined.lsaFlatBase + (slot << 32) + size_t{128} * handle;
}

inline __device__ void* ncclGetResourceBufferPeerPointer(const ncclDevComm& comm,
                                                         ncclDevResourceHandle handle,
                                                         ncclTeam team, int peer) {
  return ncclGetResourceBufferLsaPointer(comm, handle, ncclTeamRankToLsa(comm, team, peer));
}

inline __device__ void* ncclGetResourceBufferLocalPointer(const ncclDevComm& comm,
                                                          ncclDevResourceHandle handle) {
  return ncclGetResourceBufferLsaPointer(comm, handle, comm.lsaRank);
}

// Null if no window holds the address.
template <class Coop>
__device__ ncclWindow_t ncclFindWindow(Coop /*all_search*/, const ncclDevComm& comm,
                                       const void* address) {
  for (const auto* table = comm.windowTable; table != nullptr; table = table->next) {
    for (const ncclDevCommWindowEntry& entry : table->entries) {
      if (reinterpret_cast<uintptr_t>(address) - entry.base < entry.size) return entry.window;
    }
  }
  return nullptr;
}

// Each rank stores the number of the barrier's next use with every peer, and waits for theirs. The
// words lie as in NVIDIA's headers, so that a program may hold kernels of both. Whatever order is
// asked for, an arrival releases and a wait acquires.
template <class Coop>
class ncclLsaBarrierSession {
 public:
  __device__ ncclLsaBarrierSession(Coop coop, const ncclDevComm& comm, ncclTeam team,
                                   ncclLsaBarrierHandle handle, uint32_t index,
                                   bool /*multimem*/ = false, ncclMultimemHandle /*absent*/ = {})
      : coop_(coop), comm_(comm), team_(team), handle_(handle), index_(index), epoch_(*saved()) {}
  __device__ ncclLsaBarrierSession(Coop coop, const ncclDevComm& comm, ncclTeamTagLsa /*team*/,
                                   uint32_t index, bool /*multimem*/ = false)
      : ncclLsaBarrierSession(coop, comm, ncclTeamLsa(comm), comm.lsaBarrier, index) {}
  ncclLsaBarrierSession(const ncclLsaBarrierSession&) = delete;
  ncclLsaBarrierSession& operator=(const ncclLsaBarrierSession&) = delete;

  __device__ ~ncclLsaBarrierSession() {
    if (coop_.thread_rank() == 0) *saved() = epoch_;
    coop_.sync();
  }

  __device__ void arrive(Coop /*coop*/, cuda::memory_order /*order*/) {
    coop_.sync();
    for (int peer = coop_.thread_rank(); peer < team_.nRanks; peer += coop_.size()) {
      Word(*inbox(peer, team_.rank)).store(epoch_ + 1, cuda::memory_order_release);
    }
  }

  __device__ void wait(Coop /*coop*/, cuda::memory_order /*order*/) {
    constexpr unsigned kPollsForEachLook = 4096;  // at the abort flag, which is in host memory
    epoch_++;
    for (int peer = coop_.thread_rank(); peer < team_.nRanks; peer += coop_.size()) {
      const Word word(*inbox(team_.rank, peer));
      for (unsigned polls = 1;
           static_cast<int32_t>(word.load(cuda::memory_order_acquire) - epoch_) < 0; polls++) {
        if (polls % kPollsForEachLook == 0 && is_aborted()) break;
      }
    }
    coop_.sync();
  }

  __device__ void sync(Coop coop, cuda::memory_order order) {
    arrive(coop, order);
    wait(coop, order);
  }

 private:
  using Word = cuda::atomic_ref<uint32_t, cuda::thread_scope_system>;

  __device__ uint32_t* words_of(int rank) const {
    return static_cast<uint32_t*>(
        ncclGetResourceBufferPeerPointer(comm_, handle_.bufHandle, team_, rank));
  }
  __device__ uint32_t* saved() const { return words_of(team_.rank) + handle_.nBarriers + index_; }
  __device__ uint32_t* inbox(int owner, int sender) const {
    return words_of(owner) + 3 * handle_.nBarriers + index_ * team_.nRanks + sender;
  }
  __device__ bool is_aborted() const {
    return Word(*const_cast<uint32_t*>(comm_.abortFlag)).load(cuda::memory_order_relaxed) != 0;
  }

  Coop coop_;
  const ncclDevComm& comm_;
  ncclTeam team_;
  ncclLsaBarrierHandle handle_;
  uint32_t index_;
  uint32_t epoch_;
};
