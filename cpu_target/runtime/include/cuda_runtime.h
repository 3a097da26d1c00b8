/* The runtime API with its C++ overloads and, in a .cu file, all that device code takes for
 * granted. The stand-in nvcc includes this first, as the real one does. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include "sundog/cpu_cuda/overloads.h"
#endif

#ifdef __CUDACC__
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "sundog/cpu_cuda/arithmetic.h"
#include "sundog/cpu_cuda/atomics.h"
#include "sundog/cpu_cuda/barriers.h"
#include "sundog/cpu_cuda/launch.h"
#include "sundog/cpu_cuda/ptx.h"

/* By this, `sundog cc` knows how to link the object. */
__asm__(".ident \"CUDA for Sundog's CPU target\"");
#endif
