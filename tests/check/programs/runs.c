// usage: runs CASE NUMBER     How checked jobs end, and what they cost.
#include <nvshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { kCells = 64 };

static int me, right, number;
static int* cells;
static uint64_t* arrived;

// Two lines race at every step, on every PE, at many offsets and in both orders.
static void race(void) {
  for (int step = 0; step < 1000; step++) {
    cells[step % kCells] = step;
    nvshmem_int_g(&cells[step % kCells], right);
  }
}

static void race_and_fail(void) {
  race();
  nvshmem_finalize();
  exit(number);
}

static void race_and_leave(void) {
  race();
  nvshmem_barrier_all();
  if (me == 0) nvshmem_global_exit(0);
  nvshmem_barrier_all();
}

static void touch_heap(void) {
  for (int i = 0; i < kCells; i++) cells[i] = i;
}

// Counted signals, loans, atomics, allocations and teams.
static void go_on(void) {
  for (int step = 1; step <= number; step++) {
    int own[2] = {step, step};
    nvshmem_int_put_signal(&cells[2 * (step % 8)], own, 2, arrived, 1, NVSHMEM_SIGNAL_ADD, right);
    nvshmem_fence();
    nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_GE, step);
    nvshmem_int_atomic_fetch_add(&cells[kCells - 1], 1, right);
    if (step % 4 == 0) {
      nvshmem_int_get_nbi(own, &cells[kCells - 2], 1, right);
      nvshmem_barrier_all();
    }
    if (step % 256 != 0) continue;
    nvshmem_team_t team;
    nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, nvshmem_n_pes(), NULL, 0, &team);
    nvshmem_team_destroy(team);
    nvshmem_free(nvshmem_malloc(step % 1000 + 1));
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  if (me == 0) printf("%ld\n", usage.ru_maxrss);
}

// A wait cannot give a value from before a barrier.
static void count_arrivals(void) {
  nvshmemx_signal_op(arrived, 1, NVSHMEM_SIGNAL_ADD, 0);
  nvshmem_barrier_all();
  if (me == 0) printf("%d\n", (int)nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_GE, 1));
}

// One flag, which its owner lowers after each round.
static void reuse_flag(void) {
  for (int round = 0; round < 5; round++) {
    nvshmem_int_p(&cells[1], round, right);
    nvshmem_fence();
    nvshmem_int_p(&cells[0], 1, right);
    nvshmem_int_wait_until(&cells[0], NVSHMEM_CMP_EQ, 1);
    if (cells[1] != round) exit(1);
    cells[0] = 0;
    nvshmem_barrier_all();
  }
}

static void read_after_finalize(void) {
  int own[2] = {1, 1};
  nvshmem_int_get_nbi(own, cells, 2, right);
  nvshmem_finalize();
  exit(own[0] + own[1]);
}

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) name()

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  number = atoi(argv[2]);
  nvshmem_init();
  me = nvshmem_my_pe();
  right = (me + 1) % nvshmem_n_pes();
  cells = nvshmem_calloc(kCells, sizeof *cells);
  arrived = nvshmem_calloc(1, sizeof *arrived);
  CASE(race);
  CASE(race_and_fail);
  CASE(race_and_leave);
  CASE(touch_heap);
  CASE(go_on);
  CASE(count_arrivals);
  CASE(reuse_flag);
  CASE(read_after_finalize);
  nvshmem_finalize();
  return 0;
}
