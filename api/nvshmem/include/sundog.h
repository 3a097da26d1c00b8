/* Sundog's own additions to the APIs that it implements. */
#pragma once

#include <stdint.h>

#include "sundog/nvshmem/halo.h"
#include "sundog/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes an NVSHMEM team of the listed ranks of `parent`, in that order. Every PE of the parent
 * passes the same list, and those not on it get NVSHMEM_TEAM_INVALID. Returns 0 on success. */
int sundog_team_from_pes(int32_t parent, const int* pes, int count, int32_t* team);

#ifdef __cplusplus
}
#endif
