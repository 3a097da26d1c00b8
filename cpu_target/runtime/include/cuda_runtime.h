/* The runtime API with its C++ overloads and, in a .cu file, all that device code takes for
 * granted. The stand-in nvcc includes this first, as the real one does. */
#pragma once
#pragma GCC system_header
#define __CUDA_RUNTIME_H__

/* Programs count on getting these from here. */
#include <stdlib.h>
#include <string.h>

#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include <utility>

#include "sundog/cpu_cuda/overloads.h"
#endif

#ifdef __CUDACC__
#include <assert.h>
#include <stdio.h>
#include <time.h>

#include <new>

#include "sundog/cpu_cuda/atomics.h"
#include "sundog/cpu_cuda/barriers.h"
#include "sundog/cpu_cuda/device_refusals.h"
#include "sundog/cpu_cuda/integers.h"
#include "sundog/cpu_cuda/launch.h"
#include "sundog/cpu_cuda/mathematics.h"
#include "sundog/cpu_cuda/packed_integers.h"
#include "sundog/cpu_cuda/ptx.h"
#include "sundog/cpu_cuda/rounding.h"

/* By this, `sundog cc` knows how to link the object. */
__asm__(".ident \"CUDA for Sundog's CPU target\"");
#endif
