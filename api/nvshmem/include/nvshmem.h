/* NVSHMEM's API, as Sundog implements it. This header is C11 and C++14, and needs no CUDA toolkit.
 * Under a CUDA compiler it also holds the whole device API, so programs need no -rdc. */
#pragma once

/* Programs count on getting these from here. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sundog/nvshmem/composites.h"
#include "sundog/nvshmem/hints.h"
#include "sundog/nvshmem/host.h"

#ifdef __CUDACC__
#include "sundog/nvshmem/device.h"
#endif

#ifdef SUNDOG_HAS_CUDA_HEADERS
#include "sundog/nvshmem/launch.h"
#ifndef SUNDOG_KEEP_DEVICE_ORDINALS
#include "sundog/nvshmem/ordinals.h"
#endif
#endif
