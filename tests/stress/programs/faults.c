// usage: faults CASE
// Failures that users of other libraries have met, as OpenSHMEM and NCCL programs would meet them.
#include <fcntl.h>
#include <nccl.h>
#include <nvshmem.h>
#include <pthread.h>
#include <shmem.h>
#include <string.h>
#include <unistd.h>

#include "../../shmem/programs/require.h"

enum { kMost = 409600 };

static const char* name;
static int ints[kMost];
static float floats[kMost];
static ncclComm_t comm;

static int is(const char* text) { return strcmp(name, text) == 0; }

// PE 2 is the odd one out, and no PE may return.
static void disagree(void) {
  shmem_team_t world = SHMEM_TEAM_WORLD;
  const int odd = shmem_my_pe() == 2;
  if (is("counts_differ")) shmem_int_sum_reduce(world, ints, ints, odd ? kMost - 2 : kMost);
  if (is("one_count_is_zero")) shmem_int_sum_reduce(world, ints, ints, odd ? 0 : 1);
  if (is("roots_differ")) shmem_int_broadcast(world, ints, ints, 1, odd ? 3 : 1);
  if (is("operations_differ"))
    (odd ? shmem_int_max_reduce : shmem_int_sum_reduce)(world, ints, ints, 1);
  if (is("types_differ")) {
    odd ? shmem_float_sum_reduce(world, floats, floats, 1)
        : shmem_int_sum_reduce(world, ints, ints, 1);
  }
  if (is("calls_differ")) {
    odd ? shmem_int_broadcast(world, ints, ints, 1, 0) : shmem_int_sum_reduce(world, ints, ints, 1);
  }
}

// On four PEs, only rank order gives 1.
static void unstable_sums(void) {
  const float terms[] = {1e8F, 1, -1e8F, 1};
  for (int count = 1; count < kMost; count = 7 * count + 2) {
    for (int i = 0; i < count; i++) floats[i] = terms[shmem_my_pe()];
    shmem_float_sum_reduce(SHMEM_TEAM_WORLD, floats, floats, count);
    for (int i = 0; i < count; i++) REQUIRE(floats[i] == 1);
  }
}

static void start_nccl(void) {
  static ncclUniqueId id;
  if (shmem_my_pe() == 0) REQUIRE(ncclGetUniqueId(&id) == ncclSuccess);
  shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &id, sizeof id, 0);
  REQUIRE(ncclCommInitRank(&comm, shmem_n_pes(), id, shmem_my_pe()) == ncclSuccess);
}

// Each heap gets 24 MiB for each PE, with every page in use.
static void large_heaps(void) {
  const size_t bytes = 24 << 20;
  nvshmem_init();
  start_nccl();
  char* ours = shmem_malloc(bytes);
  char* theirs = nvshmem_malloc(bytes);
  REQUIRE(ours != NULL && theirs != NULL);
  memset(ours, 1, bytes);
  nvshmem_putmem(theirs, ours, bytes, (shmem_my_pe() + 1) % shmem_n_pes());
  nvshmem_barrier_all();
  REQUIRE(ncclAllReduce(theirs, ours, bytes, ncclChar, ncclSum, comm, NULL) == ncclSuccess);
  REQUIRE(ours[0] == shmem_n_pes() && memcmp(ours, ours + 1, bytes - 1) == 0);
  REQUIRE(ncclCommDestroy(comm) == ncclSuccess);
  nvshmem_finalize();
}

static void sum_and_finalize(void) {
  ints[0] = ints[1] = 1;
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, ints, ints, 1);
  REQUIRE(ncclAllReduce(ints + 1, ints + 1, 1, ncclInt, ncclSum, comm, NULL) == ncclSuccess);
  REQUIRE(ints[0] == shmem_n_pes() && ints[1] == ints[0]);
  REQUIRE(ncclCommDestroy(comm) == ncclSuccess);
  shmem_finalize();
  printf("passed %s\n", name);
}

static void close_standard_descriptors(void) {
  for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
}

// As a daemon does, before its start-up and again later. What it then prints must go nowhere.
static void closed_descriptors(void) {
  const int out = dup(STDOUT_FILENO);
  close_standard_descriptors();
  shmem_init();
  for (int round = 0; round < 2; round++) {
    nvshmem_init();
    start_nccl();
    for (int fd = 0; fd <= STDERR_FILENO; fd++) REQUIRE(write(fd, "noise", 5) == -1);
    shmem_barrier_all();
    if (round == 0) close_standard_descriptors();
  }
  dup2(out, STDOUT_FILENO);
  sum_and_finalize();
}

static void* outlive_main(void* unused) {
  usleep(300000);
  ints[0] = 1;
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, ints, ints, 1);
  REQUIRE(ints[0] == shmem_n_pes());
  printf("passed %s\n", name);  // stays in the buffer until the process exits
  return unused;
}

// Every face has a world, and an id waits to be used.
static void main_thread_exits(void) {
  nvshmem_init();
  start_nccl();
  ncclUniqueId unused;
  REQUIRE(ncclGetUniqueId(&unused) == ncclSuccess);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
  pthread_detach(thread);
  pthread_exit(NULL);
}

// The timeout is short, so the PEs first wait until all have been loaded, by a tally in a file.
static void leave_out_pe_2(void) {
  const char* rank = getenv("PMI_RANK");
  const char* size = getenv("PMI_SIZE");
  const char* path = getenv("TALLY");
  if (rank == NULL || size == NULL || path == NULL) exit(2);
  const int tally = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  REQUIRE(write(tally, "|", 1) == 1);
  while (lseek(tally, 0, SEEK_END) < atoi(size) || atoi(rank) == 2) usleep(20000);
}

int main(int argc, char** argv) {
  name = argv[argc - 1];
  if (is("finalize_at_exit")) atexit(sum_and_finalize);  // so it runs after the libraries' own
  if (is("pe_2_stays_out")) leave_out_pe_2();
  if (is("closed_descriptors")) {
    closed_descriptors();
    return 0;
  }
  shmem_init();
  if (is("main_thread_exits")) main_thread_exits();
  if (is("finalize") || is("finalize_at_exit")) {
    start_nccl();
    if (is("finalize")) sum_and_finalize();
    return 0;
  }
  if (is("unstable_sums")) {
    unstable_sums();
  } else if (is("large_heaps")) {
    large_heaps();
  } else {
    disagree();
  }
  printf("passed %s\n", name);
  fflush(stdout);
  shmem_finalize();
  return 0;
}
