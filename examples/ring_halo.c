// A 1-D halo exchange by reading: each PE fetches the two cells that border its own.
//
//   sundog cc ring_halo.c -o ring_halo && sundog run -n 4 ./ring_halo
#include <nvshmem.h>

#include "ring.h"

static void step(int* next, const int* cells, int left_pe, int right_pe) {
  // The neighbours take no part in these reads.
  const int left_halo = nvshmem_int_g(&cells[CELLS - 1], left_pe);
  const int right_halo = nvshmem_int_g(&cells[0], right_pe);
  for (int i = 0; i < CELLS; i++) {
    const int left = i > 0 ? cells[i - 1] : left_halo;
    const int right = i < CELLS - 1 ? cells[i + 1] : right_halo;
    next[i] = left + cells[i] + right;
  }
}

int main(void) {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();

  // Steps alternate between two arrays, so a PE never writes what a neighbour is still reading.
  int* cells[2];
  for (int i = 0; i < 2; i++) cells[i] = nvshmem_malloc(CELLS * sizeof(int));
  for (int i = 0; i < CELLS; i++) cells[0][i] = initial_cell(me * CELLS + i);

  for (int s = 0; s < STEPS; s++) {
    nvshmem_barrier_all();  // the neighbours have finished the step before
    step(cells[(s + 1) % 2], cells[s % 2], (me + pes - 1) % pes, (me + 1) % pes);
  }

  const int status = check_cells(cells[STEPS % 2], me, pes);
  for (int i = 0; i < 2; i++) nvshmem_free(cells[i]);
  nvshmem_finalize();
  return status;
}
