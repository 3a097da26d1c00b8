// Global variables are symmetric, and otherwise behave as they always did.
#include <pthread.h>
#include <shmem.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "require.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { kHuge = 1 << 30 };

int initialised = 41;
char odd[13];
char huge[kHuge];
const long kTable[1000] = {[0] = 7, [999] = 8};
const char* const kRelocated[] = {"first", "second"};

static int me, next;
static int forks_prepared, is_child;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static enum { kStarting, kAsleep, kWoken } sleeper_state;

static void* sleep_through_init(void* unused) {
  pthread_mutex_lock(&mutex);
  sleeper_state = kAsleep;
  pthread_cond_broadcast(&woken);
  while (sleeper_state != kWoken) pthread_cond_wait(&woken, &mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

// UCX, which comes with many an MPI, puts a function here that cannot move a mapping to an address.
void* mremap(void* start, size_t old_bytes, size_t new_bytes, int flags, ...) {
  (void)start, (void)old_bytes, (void)new_bytes, (void)flags;
  return MAP_FAILED;
}

static void count_fork(void) { forks_prepared++; }
static void mark_child(void) { is_child = 1; }

static void require_huge_array_is_free(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  REQUIRE(usage.ru_maxrss < kHuge / 1024 / 4);
  REQUIRE(usage.ru_minflt < kHuge / 4096 / 4);
}

static void check_symmetry(void) {
  static long in_function;
  REQUIRE(shmem_g(&initialised, next) == 42 && shmem_g(&huge[kHuge / 3], next) == 5);
  shmem_p(&in_function, me, next);
  shmem_p(&huge[kHuge - 1], (char)me, next);
  shmem_putmem(odd, "twelve bytes", sizeof odd, next);
  shmem_barrier_all();
  const int previous = (me + shmem_n_pes() - 1) % shmem_n_pes();
  REQUIRE(in_function == previous && huge[kHuge - 1] == previous && !strcmp(odd, "twelve bytes"));
  odd[0] = 0;
  in_function = -1;
}

static void check_constants(void) {
  static long copy[1000];
  const char* text = NULL;
  shmem_getmem(&text, &kRelocated[1], sizeof text, next);
  REQUIRE(shmem_g(&kTable[999], next) == 8 && !strcmp(text, "second"));
  shmem_broadcast(SHMEM_TEAM_WORLD, copy, kTable, 1000, 0);
  REQUIRE(!memcmp(copy, kTable, sizeof copy));
}

// Neither side of a fork sees what the other writes afterwards.
static void check_fork(void) {
  int channel[2];
  char token = 0;
  REQUIRE(pipe(channel) == 0);
  const int forks_before = forks_prepared;
  odd[1] = 'a';
  const pid_t child = fork();
  if (child == 0) {
    REQUIRE(read(channel[0], &token, 1) == 1);
    REQUIRE(odd[1] == 'a' && huge[kHuge / 3] == 5 && is_child &&
            forks_prepared == forks_before + 1);
    initialised = huge[kHuge / 3] = 0;
    require_huge_array_is_free();
    _exit(0);
  }
  odd[1] = 'b';
  int status = -1;
  REQUIRE(write(channel[1], &token, 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
  REQUIRE(initialised == 42 && huge[kHuge / 3] == 5 && !is_child);
}

int main(void) {
  initialised++;
  huge[kHuge / 3] = 5;
  pthread_atfork(count_fork, NULL, mark_child);
  pthread_t sleeper;
  pthread_create(&sleeper, NULL, sleep_through_init, NULL);
  pthread_mutex_lock(&mutex);
  while (sleeper_state != kAsleep) pthread_cond_wait(&woken, &mutex);
  pthread_mutex_unlock(&mutex);

  // The second init finds the variables in shared memory already.
  for (int round = 0; round < 2; round++) {
    shmem_init();
    me = shmem_my_pe();
    next = (me + 1) % shmem_n_pes();
    check_symmetry();
    check_constants();
    check_fork();
    shmem_finalize();
  }
  check_fork();
  require_huge_array_is_free();
#ifdef __SANITIZE_ADDRESS__
  REQUIRE(__asan_address_is_poisoned(odd + sizeof odd));
#endif

  pthread_mutex_lock(&mutex);
  sleeper_state = kWoken;
  pthread_cond_broadcast(&woken);
  pthread_mutex_unlock(&mutex);
  pthread_join(sleeper, NULL);
  puts("passed globals");
  return 0;
}
