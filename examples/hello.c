// The smallest job: each PE (processing element) says who it is, and together they count heads.
//
//   sundog cc hello.c -o hello && sundog run -n 4 ./hello
#include <nvshmem.h>
#include <stdio.h>

int main(void) {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  printf("PE %d of %d\n", me, pes);

  // All PEs allocate together, and each gets its own copy. A local pointer and a PE's number then
  // name that PE's copy: here, everyone adds to the one on PE 0.
  int* heads = nvshmem_calloc(1, sizeof(int));
  nvshmem_int_atomic_inc(heads, 0);
  nvshmem_barrier_all();
  const int counted = nvshmem_int_g(heads, 0);
  if (counted != pes) fprintf(stderr, "PE %d: counted %d PEs\n", me, counted);

  nvshmem_free(heads);
  nvshmem_finalize();
  return counted == pes ? 0 : 1;
}
