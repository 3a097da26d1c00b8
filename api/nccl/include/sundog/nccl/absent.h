// Multimem and GIN. No device communicator has them, but programs hold kernels for them beside
// those for loads and stores, and choose at run time. So these compile, and end a kernel that
// reaches one.
#pragma once

#include <stdio.h>

#include "sundog/nccl/lsa.h"

inline __device__ void* sundog_nccl_lacks(const char* feature) {
  printf("sundog: a kernel uses NCCL's %s, which is absent; ask ncclCommQueryProperties first\n",
         feature);
  __trap();
  return nullptr;
}

inline __device__ void* ncclGetMultimemPointer(ncclWindow_t, size_t, ncclMultimemHandle) {
  return sundog_nccl_lacks("multimem");
}

inline __device__ void* ncclGetLsaMultimemPointer(ncclWindow_t, size_t, const ncclDevComm&) {
  return sundog_nccl_lacks("multimem");
}

enum class ncclGinFenceLevel { None, Relaxed = None, Put, Get };

struct ncclGin_None {};
struct ncclGin_SignalInc {
  ncclGinSignal_t signal;
};
struct ncclGin_SignalAdd {
  ncclGinSignal_t signal;
  uint64_t value;
};
struct ncclGin_CounterInc {
  ncclGinCounter_t counter;
};

// Since none can be made, their members are never reached.
#define SUNDOG_UNREACHED(result, name)                \
  template <class... Arguments>                       \
  __device__ result name(const Arguments&...) const { \
    return result();                                  \
  }

struct ncclGin {
  __device__ ncclGin(const ncclDevComm& owner, int /*context*/) : comm(owner) {
    sundog_nccl_lacks("GIN");
  }

  const ncclDevComm& comm;

  SUNDOG_UNREACHED(void, put)
  SUNDOG_UNREACHED(void, putValue)
  SUNDOG_UNREACHED(void, signal)
  SUNDOG_UNREACHED(void, flush)
  SUNDOG_UNREACHED(uint64_t, readSignal)
  SUNDOG_UNREACHED(void, waitSignal)
  SUNDOG_UNREACHED(void, resetSignal)
  SUNDOG_UNREACHED(uint64_t, readCounter)
  SUNDOG_UNREACHED(void, waitCounter)
  SUNDOG_UNREACHED(void, resetCounter)
};

template <class Coop>
struct ncclGinBarrierSession {
  template <class... Arguments>
  __device__ ncclGinBarrierSession(Coop /*coop*/, ncclGin /*gin*/, const Arguments&...) {}

  SUNDOG_UNREACHED(void, sync)
};

#undef SUNDOG_UNREACHED

// A barrier of both kinds, which needs no GIN within the LSA team.
template <class Coop>
class ncclBarrierSession {
 public:
  __device__ ncclBarrierSession(Coop coop, ncclTeamTagLsa /*team*/, const ncclDevComm& comm,
                                uint32_t index, bool /*multimem*/ = false)
      : lsa_(coop, comm, ncclTeamLsa(comm), comm.hybridLsaBarrier, index) {}
  template <class TeamTag>
  __device__ ncclBarrierSession(Coop coop, TeamTag /*team*/, ncclGin gin, uint32_t index,
                                bool /*multimem*/ = false)
      : ncclBarrierSession(coop, ncclTeamTagLsa(), gin.comm, index) {}

  __device__ void sync(Coop coop, cuda::memory_order order, ncclGinFenceLevel /*fence*/ = {}) {
    lsa_.sync(coop, order);
  }

 private:
  ncclLsaBarrierSession<Coop> lsa_;
};
