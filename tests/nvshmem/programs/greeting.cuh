// A kernel of which each translation unit gets its own copy, with its own view of Sundog's state.
#pragma once

#include <nvshmem.h>

// Puts `value` plus this PE's number in its right neighbour's `slot`.
static __global__ void greet_right(int* slot, int value) {
  nvshmem_int_p(slot, value + nvshmem_my_pe(), (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  nvshmem_barrier_all();
}

// In other_unit.cu, which is both linked into gpu_scenarios and built as a library of its own.
extern "C" void greet_from_other_unit(int* slot, int value);
