// usage: companions CASE
// OpenSHMEM in the company of NVSHMEM and of a profiler, and in a program of the oldest style.
#include <mpp/shmem.h>
#include <nvshmem.h>
#include <pshmem.h>
#include <shmemx.h>

#include "require.h"

static int puts_profiled, barriers_profiled;

void shmem_int_p(int* dest, int value, int pe) {
  puts_profiled++;
  pshmem_int_p(dest, value, pe);
}

void shmem_barrier_all(void) {
  barriers_profiled++;
  pshmem_barrier_all();
}

// The library's own barriers and puts must not pass through the profiler.
static void profiler(void) {
  static int cell;
  shmem_init();
  shmem_free(shmem_malloc(1));
  shmem_int_p(&cell, 1, shmem_my_pe());
  shmem_p(&cell, 2, shmem_my_pe());
  shmem_barrier_all();
  shmem_finalize();
  REQUIRE(cell == 2 && puts_profiled == 2 && barriers_profiled == 1);
}

static void use_both_faces(void) {
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  REQUIRE(nvshmem_my_pe() == me && nvshmem_n_pes() == pes);
  int* ours = shmem_calloc(2, sizeof(int));
  int* theirs = nvshmem_calloc(2, sizeof(int));
  REQUIRE(shmem_ptr(theirs, 0) == NULL && nvshmem_ptr(ours, 0) == NULL);
  ours[0] = me + 1;
  nvshmem_int_put(theirs, ours, 1, (me + 1) % pes);
  nvshmem_barrier_all();
  nvshmem_int_sum_reduce(NVSHMEM_TEAM_WORLD, &theirs[1], &theirs[0], 1);
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &ours[1], &ours[0], 1);
  REQUIRE(ours[1] == pes * (pes + 1) / 2 && theirs[1] == ours[1]);
}

static void nvshmem_over_shmem(void) {
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  shmem_init();
  REQUIRE(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_SHMEM, &attributes) == 0);
  REQUIRE(barriers_profiled > 0);
  use_both_faces();
  nvshmem_finalize();
  shmem_finalize();
}

static void nvshmem_first(void) {
  nvshmem_init();
  shmem_init();
  use_both_faces();
  nvshmem_finalize();
  shmem_finalize();
}

// It never finalizes, and PE 0's variables are still there when PE 0 is not.
static void old_style(void) {
  static int answer;
  start_pes(0);
  answer = 42 + _my_pe();
  shmem_barrier_all();
  for (int i = 0; i < (shmem_ptr(&answer, 0) != NULL ? 100000 : 1000) * _my_pe(); i++)
    REQUIRE(shmem_int_g(&answer, 0) == 42);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
#define TRY(name) \
  if (strcmp(argv[1], #name) == 0) name(), puts("passed " #name)
  TRY(profiler);
  TRY(nvshmem_over_shmem);
  TRY(nvshmem_first);
  TRY(old_style);
  return 0;
}
