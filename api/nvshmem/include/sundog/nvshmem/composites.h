// The calls that are made of others. Those of kernels are templates for the reason in device.h.
#pragma once

#include "sundog/nvshmem/host.h"

#ifdef __CUDACC__
#include "sundog/nvshmem/device.h"
#endif

// A counted signal holds the bytes that have arrived.
SUNDOG_HOST_AND_DEVICE void nvshmemx_signal_counted_reset(uint64_t* signal) {
  nvshmemx_signal_op(signal, 0, NVSHMEM_SIGNAL_SET, nvshmem_my_pe());
  nvshmem_quiet();
}

#ifdef __CUDACC__

template <class Group = sundog::arch::Thread>
SUNDOG_WRAPPER SUNDOG_INLINE uint64_t nvshmemx_signal_counted_load(const uint64_t* signal) {
  return nvshmem_signal_fetch<Group>(signal);
}

template <class Group = sundog::arch::Thread>
SUNDOG_WRAPPER SUNDOG_INLINE void nvshmemx_signal_counted_wait_until(const uint64_t* signal,
                                                                     uint64_t bytes) {
  nvshmem_signal_wait_until<Group>(const_cast<uint64_t*>(signal), NVSHMEM_CMP_GE, bytes);
}

template <class Group = sundog::arch::Block>
SUNDOG_WRAPPER SUNDOG_INLINE int nvshmemx_putmem_signal_counted_nbi_block(
    void* dest, const void* source, size_t bytes, uint64_t* signal, int pe) {
  nvshmemx_putmem_signal_nbi_block<Group>(dest, source, bytes, signal, bytes, NVSHMEM_SIGNAL_ADD,
                                          pe);
  return NVSHMEMX_SUCCESS;
}

template <class Group = sundog::arch::Block>
SUNDOG_WRAPPER SUNDOG_INLINE void nvshmemx_flush_block() {
  Group::sync();
  if (Group::rank() == 0) nvshmemx_flush();
  Group::sync();
}

template <class Group = sundog::arch::Warp>
SUNDOG_WRAPPER SUNDOG_INLINE void nvshmemx_flush_warp() {
  nvshmemx_flush_block<Group>();
}

// Four warps, which meet by the named barriers from 15 downwards. Programs count theirs upwards.
template <class Group = sundog::arch::Warp>
SUNDOG_WRAPPER SUNDOG_INLINE int nvshmemx_barrier_warpgroup(nvshmem_team_t team) {
  constexpr unsigned kThreads = 128;
  const unsigned thread = sundog::arch::Block::rank();
  const std::conditional_t<true, unsigned, Group> barrier = 15 - thread / kThreads;
  __barrier_sync_count(barrier, kThreads);
  if (thread % kThreads < 32) nvshmemx_barrier_warp<Group>(team);
  __barrier_sync_count(barrier, kThreads);
  return NVSHMEMX_SUCCESS;
}

// Each element becomes the largest x, with the least y among the PEs that have it, as in MPI.
template <class Group = sundog::arch::Block>
SUNDOG_WRAPPER SUNDOG_INLINE int nvshmemx_double2_maxloc_reduce_block(nvshmem_team_t team,
                                                                      double2* dest,
                                                                      const double2* source,
                                                                      size_t count) {
  for (size_t i = 0; i < count; i++) {
    Group::sync();
    const double value = source[i].x;
    const double location = source[i].y;
    Group::sync();  // the call may be in place
    nvshmemx_double_max_reduce_block<Group>(team, &dest[i].x, &source[i].x, 1);
    // The reduction after this one ignores a NaN.
    if (Group::rank() == 0) dest[i].y = value == dest[i].x ? location : nan("");
    Group::sync();
    nvshmemx_double_min_reduce_block<Group>(team, &dest[i].y, &dest[i].y, 1);
  }
  return NVSHMEMX_SUCCESS;
}

#endif
