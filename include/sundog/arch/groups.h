// A group is the threads that make one call together. It has:
//
//   rank(), size(), sync()   as in CUDA's cooperative groups
//   sync_or_end()            a sync that ends all the threads if one has given up
//   all(mine)                a sync that says whether every thread passed true (CPU, warp, block)
//   converge()               brings the threads of each warp back in step (GPU)
//   scope                    how far its releases and acquires must reach
//   kCompares                true, except in the benchmark of what the signatures cost
//   fail(fault)              how it reports a wrong call
//   Patience                 how it passes the time in wait()
//
// and overloads of copy(), copy_each() and reduce(). This header brings the groups of
// the compiler in use.
#pragma once

#ifdef __CUDACC__
#include "sundog/arch/gpu_reduce.h"
#include "sundog/arch/gpu_runs.h"
#else
#include "sundog/arch/cpu.h"
#endif
#include "sundog/arch/wait.h"
