/* usage: waiter CASE [FILE]     Run on 4 PEs. PE 2 is the odd one out.
 * Where it is held back, that lasts until FILE exists. */
#define _XOPEN_SOURCE 700
#include <nccl.h>
#include <nvshmem.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kOdd = 2 };

static const char* release_file;
static int* word;
static int me;

static void nap(long milliseconds) {
  const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  nanosleep(&time, NULL);
}

static void hold_back(void) {
  printf("%d\n", (int)getpid());
  fflush(stdout);
  for (int naps = 0; access(release_file, F_OK) != 0; naps++) {
    if (naps == 6000) abort();
    nap(10);
  }
}

/* Of the `count` PEs that begin with `first`, counted round the job. */
static ncclComm_t communicator_of(int first, int count) {
  ncclUniqueId* id = nvshmem_calloc(2, sizeof *id);
  if (me == first) ncclGetUniqueId(id);
  nvshmem_broadcastmem(NVSHMEM_TEAM_WORLD, id + 1, id, sizeof *id, first);
  const int rank = (me - first + nvshmem_n_pes()) % nvshmem_n_pes();
  ncclComm_t comm = NULL;
  if (rank < count && ncclCommInitRank(&comm, count, id[1], rank) != ncclSuccess) abort();
  nvshmem_free(id);
  return comm;
}

static ncclResult_t sum_on(ncclComm_t comm) {
  int value = 1;
  return ncclAllReduce(&value, &value, 1, ncclInt, ncclSum, comm, NULL);
}

static void late(void) {
  if (me == kOdd) hold_back();
  nvshmem_barrier_all();
}

static void late_in_nccl(void) {
  ncclComm_t comm = communicator_of(0, 4);
  if (me == kOdd) hold_back();
  if (sum_on(comm) != ncclSuccess) abort();
  ncclCommDestroy(comm);
}

static void late_for_both(void) {
  ncclComm_t comm = communicator_of(1, 2);
  if (me == kOdd) hold_back();
  if (comm != NULL && sum_on(comm) != ncclSuccess) abort();
  nvshmem_free(nvshmem_malloc(8));
}

static void* signal_later(void* unused) {
  hold_back();
  for (int pe = 0; pe < nvshmem_n_pes(); pe++) nvshmem_int_p(word, 1, pe);
  return unused;
}

/* All the main threads wait, but it is no deadlock. */
static void late_thread(void) {
  pthread_t thread;
  if (me == kOdd) pthread_create(&thread, NULL, signal_later, NULL);
  nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 1);
  if (me == kOdd) pthread_join(thread, NULL);
}

static void no_signal(void) {
  if (me == kOdd) nvshmem_int_wait_until(word, NVSHMEM_CMP_LE, -7);
}

static void set_word(int signal) { *word = signal; }

static void handle(int signal) {
  const struct sigaction action = {.sa_handler = set_word};
  sigaction(signal, &action, NULL);
}

static void start_posix_timer(int signal, long milliseconds) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
  const struct itimerspec time = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000000}};
  timer_t timer;
  handle(signal);
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) abort();
  timer_settime(timer, 0, &time, NULL);
}

static void await_word(void) {
  nvshmem_int_wait_until(word, NVSHMEM_CMP_NE, 0);
  *word = 0;
}

/* Each wait is long enough to be taken for a deadlock. */
static void woken_from_outside(void) {
  if (me != kOdd) return;
  handle(SIGALRM);
  const struct itimerval time = {.it_value = {1, 200000}};
  setitimer(ITIMER_REAL, &time, NULL);
  await_word();
  start_posix_timer(SIGRTMIN, 1200);
  await_word();
  if (fork() == 0) {
    nap(1200);
    *word = 1;
    _exit(0);
  }
  await_word();
  wait(NULL);
}

/* One timer has expired, and the other would only kill the PE. */
static void idle_timers(void) {
  if (me != kOdd) return;
  alarm(1000);
  start_posix_timer(SIGUSR1, 1);
  await_word();
  await_word();
}

static void cross_libraries_at(int pe) {
  ncclComm_t comm = communicator_of(0, 4);
  if (me != pe) nvshmem_malloc(8);
  printf("got %d\n", sum_on(comm));
  nvshmem_barrier_all();
}

static void crossed_libraries(void) { cross_libraries_at(kOdd); }

/* Across nodes, PE 0 is the one that looks for deadlocks. */
static void crossed_at_first(void) { cross_libraries_at(0); }

static void crossed_teams(void) {
  nvshmem_team_t team;
  nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, 4, NULL, 0, &team);
  nvshmem_barrier(me == kOdd ? team : NVSHMEM_TEAM_WORLD);
}

/* Each PE waits in a pair of its own for the next, which is in the next pair. */
static void nccl_cycle(void) {
  ncclComm_t all = communicator_of(0, 4);
  ncclComm_t pairs[4];
  for (int first = 0; first < 4; first++) pairs[first] = communicator_of(first, 2);
  nvshmem_finalize();
  ncclResult_t later = ncclSuccess;
  const ncclResult_t result = sum_on(pairs[me]);
  ncclCommGetAsyncError(all, &later);
  printf("got %d and %d\n", result, later);
  nap(500); /* or a peer might first notice that this rank has left */
}

/* The first deadlock spares the communicators that had no part in it. Those then make a second. */
static void two_deadlocks(void) {
  ncclComm_t all = communicator_of(0, 4);
  ncclComm_t spares[2] = {communicator_of(0, 2), communicator_of(0, 2)};
  ncclComm_t pair = communicator_of(0, 2);
  nvshmem_finalize();
  if (sum_on(me == 0 ? pair : all) == ncclSuccess) abort();
  if (me == 0) nap(300); /* so that PE 1 is in its next call while the first verdict is fresh */
  if (me < 2 && sum_on(spares[0]) != ncclSuccess) abort();
  if (me < 2 && sum_on(spares[me]) == ncclSuccess) abort();
  nap(500);
}

static void wait_in_two_ways(void) {
  if (me == 3) nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 1);
  if (me != kOdd) nvshmem_barrier_all();
  hold_back();
}

static void killed(void) {
  wait_in_two_ways();
  raise(SIGKILL);
}

static void exits(void) {
  wait_in_two_ways();
  exit(7);
}

static void leaves(void) {
  wait_in_two_ways();
  exit(0);
}

static void leaves_unnoticed(void) {
  if (me == kOdd) exit(0);
  nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 1);
}

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) name()

int main(int argc, char** argv) {
  release_file = argv[argc - 1];
  nvshmem_init();
  me = nvshmem_my_pe();
  word = nvshmem_calloc(1, sizeof *word);
  nvshmem_barrier_all();
  CASE(late);
  CASE(late_in_nccl);
  CASE(late_for_both);
  CASE(late_thread);
  CASE(no_signal);
  CASE(woken_from_outside);
  CASE(idle_timers);
  CASE(crossed_libraries);
  CASE(crossed_at_first);
  CASE(crossed_teams);
  CASE(nccl_cycle);
  CASE(two_deadlocks);
  CASE(killed);
  CASE(exits);
  CASE(leaves);
  CASE(leaves_unnoticed);
  nvshmem_finalize();
  return 0;
}
