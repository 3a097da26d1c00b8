/* OpenSHMEM 1.5 and parts of 1.6, as Sundog implements them. This header is C11 and C++17. */
#pragma once

#include "sundog/openshmem/table.h"

#define SUNDOG_SHMEM_DECLARE(result, prefix, name, suffix, parameters, ...) \
  result prefix##name##suffix parameters;

#ifdef Py_PYTHON_H
#include "sundog/openshmem/shmem4py.h"
#endif

#ifdef __cplusplus

extern "C" {
SUNDOG_SHMEM_CALLS(SUNDOG_SHMEM_DECLARE)
}

#ifdef SUNDOG_CHECK
#define SUNDOG_SHMEM_INLINE SUNDOG_AT_CALLERS_LINE inline
#else
#define SUNDOG_SHMEM_INLINE inline
#endif

#define SUNDOG_SHMEM_OVERLOAD(result, prefix, name, suffix, parameters, arguments, ...) \
  SUNDOG_SHMEM_INLINE result shmem##suffix parameters { return prefix##name##suffix arguments; }

/* Some programs include this header inside extern "C". */
extern "C++" {
SUNDOG_SHMEM_GENERIC_CALLS(SUNDOG_SHMEM_EACH_TYPE, SUNDOG_SHMEM_OVERLOAD)

inline int shmem_sync(shmem_team_t team) { return shmem_team_sync(team); }

SUNDOG_SHMEM_INLINE void shmem_signal_set(shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t sig_value,
                                          int pe) {
  shmem_ctx_signal_set(ctx, sig_addr, sig_value, pe);
}

SUNDOG_SHMEM_INLINE void shmem_signal_add(shmem_ctx_t ctx, uint64_t* sig_addr, uint64_t sig_value,
                                          int pe) {
  shmem_ctx_signal_add(ctx, sig_addr, sig_value, pe);
}
}

#else

SUNDOG_SHMEM_CALLS(SUNDOG_SHMEM_DECLARE)
SUNDOG_SHMEM_SHADOWED_CALLS(SUNDOG_SHMEM_DECLARE)

#if defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include "sundog/openshmem/generics.h"
#endif

#endif
