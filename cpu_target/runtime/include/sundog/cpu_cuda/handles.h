/* What the runtime API and the driver API have in common. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Tells a program that these are not the toolkit's headers. */
#define SUNDOG_CPU_TARGET 1

/* The release of CUDA whose interfaces these follow. */
#define SUNDOG_CUDA_VERSION 12040

struct CUstream_st;
struct CUevent_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;

struct CUuuid_st {
  char bytes[16];
};
