// usage: busy_init plain|forked|closed, or busy_init LIBRARY [no-ptrace|debugged] if it was built
// with -DLOADS_LIBRARY
// Threads, system calls and a signal handler use global variables all through init and finalize.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "require.h"

#ifdef LOADS_LIBRARY
static void* library;
#define CALL(type, name) (__extension__(type) dlsym(library, #name))
#else
#include <shmem.h>
#define CALL(type, name) name
#endif

// Copying this takes long enough for the threads to get a turn meanwhile.
static struct {
  atomic_long increments;
  long received;
  atomic_long signals;
  char ballast[16 << 20];
} data;
static atomic_int running, is_over;
static sem_t semaphore;
static atomic_long* signals_on_heap;

static void block_signals(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  running++;
}

static void* increment(void* unused) {
  block_signals();
  for (long count = 0; !is_over; count++) REQUIRE(data.increments++ == count);
  return unused;
}

static void* receive(void* unused) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  block_signals();
  for (long sent = 1; !is_over; sent++) {
    REQUIRE(write(ends[1], &sent, sizeof sent) == sizeof sent);
    REQUIRE(read(ends[0], &data.received, sizeof sent) == sizeof sent && data.received == sent);
  }
  return unused;
}

static void* sleep_on_semaphore(void* unused) {
  block_signals();
  REQUIRE(sem_wait(&semaphore) == 0);
  return unused;
}

static void count_signal(int number) {
  (void)number;
  data.signals++;
  ++*signals_on_heap;
}

static void* take_signals(void* unused) {
  running++;
  while (!is_over) raise(SIGUSR1);
  return unused;
}

static int forks_prepared, is_child;
static void count_fork(void) { forks_prepared++; }
static void mark_child(void) { is_child = 1; }

// The handlers are older than a library that is loaded late.
static void check_fork(int is_before_init) {
  const int before = forks_prepared;
  const pid_t child = fork();
  if (child == 0) _exit(is_child && (!is_before_init || forks_prepared == before + 1) ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0 && !is_child);
}

// As some containers do.
static void forbid_ptrace(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

// The child goes on. The parent is its debugger, which passes on every signal but a stop.
static void continue_under_debugger(void) {
  const pid_t child = fork();
  if (child == 0) {
    REQUIRE(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    return;
  }
  int status = -1;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    const long number = WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
    syscall(SYS_ptrace, PTRACE_CONT, child, NULL, number);
  }
  _exit(status != 0);
}

static void run_job(void) {
  static int cell;
  CALL(void (*)(void), shmem_init)();
  const int me = CALL(int (*)(void), shmem_my_pe)();
  const int pes = CALL(int (*)(void), shmem_n_pes)();
  CALL(void (*)(int*, int, int), shmem_int_p)(&cell, me + 1, (me + 1) % pes);
  check_fork(0);
  CALL(void (*)(void), shmem_finalize)();
  REQUIRE(cell == (me + pes - 1) % pes + 1);
}

// The parent's variables stay as they were, and the child goes on.
static void continue_in_child(void) {
  const pid_t child = fork();
  if (child == 0) return;
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0 && data.increments == 0);
  _exit(0);
}

int main(int argc, char** argv) {
  REQUIRE(argc >= 2);
  if (argc > 2) strcmp(argv[2], "debugged") == 0 ? continue_under_debugger() : forbid_ptrace();
  memset(data.ballast, 1, sizeof data.ballast);
  if (strcmp(argv[1], "forked") == 0) continue_in_child();
  if (strcmp(argv[1], "closed") == 0) {
    // As a daemon does. Then other files get the numbers.
    for (int number = 3; number < 30; number++) close(number);
    for (int number = 3; number < 30; number++) REQUIRE(open("/dev/null", O_RDWR) == number);
  }
  pthread_atfork(count_fork, NULL, mark_child);
  signals_on_heap = calloc(1, sizeof *signals_on_heap);
  signal(SIGUSR1, count_signal);
  sem_init(&semaphore, /*pshared=*/1, 0);

  void* (*const bodies[])(void*) = {sleep_on_semaphore, increment, receive, take_signals};
  enum { kThreads = sizeof bodies / sizeof *bodies };
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, bodies[i], NULL);
  while (running < kThreads) sched_yield();

#ifdef LOADS_LIBRARY
  library = dlopen(argv[1], RTLD_NOW);
  REQUIRE(library != NULL);
#endif
  check_fork(1);
  run_job();
  run_job();

  is_over = 1;
  sem_post(&semaphore);
  for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
  REQUIRE(data.signals == *signals_on_heap && data.ballast[sizeof data.ballast - 1] == 1);
  if (strcmp(argv[1], "closed") == 0) {
    for (int number = 3; number < 30; number++) REQUIRE(close(number) == 0);
  }
  puts("passed busy_init");
  return 0;
}
