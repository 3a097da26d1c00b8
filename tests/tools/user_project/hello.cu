// It holds device code, so that this is linked too, but launches it only on request.
#include <nvshmem.h>
#include <stdio.h>

__global__ void greet() { printf("the kernel of PE %d\n", nvshmem_my_pe()); }

int main(int argc, char**) {
  nvshmem_init();
  printf("PE %d of %d\n", nvshmem_my_pe(), nvshmem_n_pes());
  if (argc > 1) greet<<<1, 1>>>();
  nvshmem_finalize();
  return 0;
}
