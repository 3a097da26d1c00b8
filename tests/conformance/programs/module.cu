// Device code that a program loads through the driver, so that it cannot register itself.
#include <nvshmem.h>

extern "C" __global__ void greet_right(int* slot, int value) {
  nvshmem_int_p(slot, value + nvshmem_my_pe(), (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  nvshmem_barrier_all();
}
