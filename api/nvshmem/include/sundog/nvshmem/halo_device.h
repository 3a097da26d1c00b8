// The halo's calls for a persistent kernel. Every thread of its grid makes them, and all of its
// blocks must be resident, as nvshmemx_collective_launch sees to. Each call is also a barrier of
// the grid.
#pragma once

#include "nvshmem.h"

// As in device.h.
#if __cplusplus < 201703L
#pragma GCC system_header
#pragma nv_diagnostic push
#pragma nv_diag_suppress 2912, 2918, 3033, 3356
#endif

#include "sundog/device/halo.h"

// They are templates only so that the compiler skips those that a program does not use.
template <class Caller = sundog::device::GridHaloCaller>
static SUNDOG_INLINE void sundog_halo_begin_grid(const sundog_halo_t* halo, void* const* fields) {
  Caller(sundog_kernel_state, "sundog_halo_begin_grid", halo->view).begin(fields);
}

template <class Caller = sundog::device::GridHaloCaller>
static SUNDOG_INLINE void sundog_halo_end_grid(const sundog_halo_t* halo) {
  Caller(sundog_kernel_state, "sundog_halo_end_grid", halo->view).end();
}

template <class Caller = sundog::device::GridHaloCaller>
static SUNDOG_INLINE void sundog_halo_exchange_grid(const sundog_halo_t* halo,
                                                    void* const* fields) {
  const Caller caller(sundog_kernel_state, "sundog_halo_exchange_grid", halo->view);
  caller.begin(fields);
  caller.end();
}

#if __cplusplus < 201703L
#pragma nv_diagnostic pop
#endif
