/* OpenSHMEM's profiling interface. A tool defines a call itself, and reaches the library's by the
 * same name with a p in front. */
#pragma once

#include "shmem.h"

#define SUNDOG_SHMEM_DECLARE_PROFILED(result, prefix, name, suffix, parameters, ...) \
  result p##prefix##name##suffix parameters;

#ifdef __cplusplus
extern "C" {
#endif

SUNDOG_SHMEM_CALLS(SUNDOG_SHMEM_DECLARE_PROFILED)
SUNDOG_SHMEM_SHADOWED_CALLS(SUNDOG_SHMEM_DECLARE_PROFILED)

#ifdef __cplusplus
}
#endif
