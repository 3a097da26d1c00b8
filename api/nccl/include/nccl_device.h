/* NCCL's device API over loads and stores. Programs that were built with NVIDIA's headers run too,
 * and those have more helpers. */
#pragma once

#include "sundog/nccl/device_types.h"

#ifdef __CUDACC__
#include "sundog/nccl/absent.h"
#include "sundog/nccl/lsa.h"
#endif
