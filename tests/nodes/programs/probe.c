/* usage: probe CASE     What the network does while a PE does not call Sundog. */
#define _POSIX_C_SOURCE 200809L
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) \
  if (!(condition)) fprintf(stderr, "FAILED: %s\n", #condition), exit(3)

static long counter;

static void nap(long milliseconds) {
  const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  nanosleep(&time, NULL);
}

/* PE 0 adds to its own counter in a loop that never enters Sundog's waits, until all have. */
static void busy_target(void) {
  enum { kEach = 300 };
  static long finished;
  long own = 0;
  if (shmem_my_pe() == 0) {
    for (; __atomic_load_n(&finished, __ATOMIC_ACQUIRE) < shmem_n_pes() - 1; own++) {
      shmem_long_atomic_inc(&counter, 0);
    }
    REQUIRE(counter == own + (long)kEach * (shmem_n_pes() - 1));
  } else {
    for (int i = 0; i < kEach; i++) shmem_long_atomic_fetch_inc(&counter, 0);
    shmem_long_atomic_inc(&finished, 0);
  }
}

/* Counts processor time, which the machine's load does not add to. */
static void idle(void) {
  shmem_barrier_all();
  const clock_t start = clock();
  nap(500);
  REQUIRE(clock() - start < CLOCKS_PER_SEC / 10);
}

static void no_ucx(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  REQUIRE(maps != NULL);
  char line[4096];
  while (fgets(line, sizeof line, maps) != NULL) REQUIRE(strstr(line, "libucp") == NULL);
  fclose(maps);
}

static void for_a_minute(void) {
  for (int i = 0; i < 6000; i++) {
    shmem_barrier_all();
    if (i == 0 && shmem_my_pe() == 0) puts("running"), fflush(stdout);
    nap(10);
  }
}

/* After the puts, which are sent in batches, PE 0 makes no call until the last PE has seen them. */
static void burst(void) {
  enum { kPuts = 100 };
  static long cells[kPuts], has_seen;
  const int last = shmem_n_pes() - 1;
  for (long round = 1; round <= 20; round++) {
    if (shmem_my_pe() == 0) {
      for (int i = 0; i < kPuts; i++) shmem_long_p(&cells[i], round, last);
      for (int naps = 0; __atomic_load_n(&has_seen, __ATOMIC_ACQUIRE) != round; naps++) {
        REQUIRE(naps < 10000);
        nap(1);
      }
    } else if (shmem_my_pe() == last) {
      shmem_long_wait_until_all(cells, kPuts, NULL, SHMEM_CMP_EQ, round);
      shmem_long_atomic_set(&has_seen, round, 0);
    }
    shmem_barrier_all();
  }
}

/* Prints its process's id, and goes on until the file END_FILE exists. */
static void until_told(void) {
  static long is_told, must_end;
  const char* file = getenv("END_FILE");
  REQUIRE(file != NULL);
  for (long round = 1; !must_end; round++) {
    shmem_long_p(&counter, round, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    REQUIRE(counter == round);
    if (round == 1) printf("%d\n", (int)getpid()), fflush(stdout);
    nap(5);
    is_told = access(file, F_OK) == 0;
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &must_end, &is_told, 1);
  }
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  shmem_init();
#define TRY(name) \
  if (strcmp(argv[1], #name) == 0) name(), puts("passed " #name)
  TRY(busy_target);
  TRY(idle);
  TRY(no_ucx);
  TRY(for_a_minute);
  TRY(burst);
  TRY(until_told);
  shmem_finalize();
  return 0;
}
