#include <shmem.h>
#include <stdio.h>

static int mine;

int main(void) {
  shmem_init();
  const int pes = shmem_n_pes();
  int* sum = shmem_malloc(sizeof *sum);
  mine = shmem_my_pe() + 1;
  shmem_sum_reduce(SHMEM_TEAM_WORLD, sum, &mine, 1);
  if (*sum == pes * (pes + 1) / 2 && shmem_g(&mine, pes - 1) == pes) puts("passed sum");
  shmem_free(sum);
  shmem_finalize();
  return 0;
}
