// Races in OpenSHMEM, on 3 PEs. twins.h has the usage.
#include <pthread.h>
#include <shmem.h>
#include <stdatomic.h>

#include "twins.h"

static long data[8], result[8], flag, lock;
static uint64_t arrived;
static _Thread_local volatile long sink;

// barrier: a put, and the load at its target.
static void barrier(void) {
  if (my_pe == 0) shmem_long_p(&data[3], 1, 1);  // races
  if (cured) shmem_barrier_all();
  if (my_pe == 1) sink = data[3];  // races
}

// sync_alone: a sync completes no put.
static void sync_alone(void) {
  if (my_pe == 0) shmem_long_p(data, 1, 1);  // races
  if (cured) shmem_quiet();
  shmem_sync_all();
  if (my_pe == 1) sink = data[0];  // races
}

// team_sync: it orders only the members.
static void team_sync(void) {
  shmem_team_t team;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, cured ? 1 : 2, 2, NULL, 0, &team);
  if (my_pe == 0) data[0] = 1;  // races
  if (team != SHMEM_TEAM_INVALID) shmem_team_sync(team);
  if (my_pe == 1) sink = shmem_long_g(data, 0);  // races
}

// allocation: it is a barrier, unless it is empty.
static void allocation(void) {
  if (my_pe == 0) shmem_long_p(data, 1, 1);  // races
  shmem_malloc(cured ? 8 : 0);
  if (my_pe == 1) sink = data[0];  // races
}

// broadcast: only the root is waited for.
static void broadcast(void) {
  if (my_pe == 0) data[0] = 1;  // races
  shmem_long_broadcast(SHMEM_TEAM_WORLD, result, &data[1], 1, cured ? 0 : 2);
  if (my_pe == 1) sink = shmem_long_g(data, 0);  // races
}

// reduction: a peer may still be writing its result.
static void reduction(void) {
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, 8);  // races
  if (cured) shmem_sync_all();
  if (my_pe == 1) sink = shmem_long_g(&result[7], 0);  // races
}

// fence: without one, the flag may overtake the data.
static void fence(void) {
  if (my_pe == 0) {
    shmem_long_p(data, 1, 1);  // races
    if (cured) shmem_fence();
    shmem_long_atomic_set(&flag, 1, 1);
  } else if (my_pe == 1) {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    sink = data[0];  // races
  }
}

// fence_for_quiet: a fence orders nothing between two targets.
static void fence_for_quiet(void) {
  if (my_pe == 0) {
    shmem_long_p(data, 1, 2);  // races
    cured ? shmem_quiet() : shmem_fence();
    shmem_long_p(&flag, 1, 1);
  } else if (my_pe == 1) {
    while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 1)) usleep(100);
    sink = shmem_long_g(data, 2);  // races
  }
}

// other_context: a quiet completes only its own context.
static void other_context(void) {
  shmem_ctx_t context;
  shmem_ctx_create(0, &context);
  if (my_pe == 0) shmem_ctx_long_p(context, data, 1, 1);  // races
  shmem_ctx_quiet(cured ? context : SHMEM_CTX_DEFAULT);
  shmem_sync_all();
  if (my_pe == 1) sink = data[0];  // races
  shmem_ctx_destroy(context);
}

// weak_wait: the first signal meets it, even if the second has come too.
static void weak_wait(void) {
  if (my_pe == 0) {
    shmem_long_put_signal(&data[0], result, 1, &arrived, 1, SHMEM_SIGNAL_SET, 1);
    shmem_fence();
    shmem_long_put_signal(&data[1], result, 1, &arrived, 2, SHMEM_SIGNAL_SET, 1);  // races
  } else if (my_pe == 1) {
    shmem_uint64_wait_until(&arrived, SHMEM_CMP_GE, cured ? 2 : 1);
    sink = data[1];  // races
  }
}

// weak_flag: the same, with puts as the flag.
static void weak_flag(void) {
  if (my_pe == 0) {
    shmem_long_p(&flag, 1, 1);
    shmem_long_p(&data[1], 1, 1);  // races
    shmem_fence();
    shmem_long_put(&flag, (long[]){2}, 1, 1);
  } else if (my_pe == 1) {
    shmem_long_wait_until(&flag, SHMEM_CMP_GE, cured ? 2 : 1);
    sink = data[1];  // races
  }
}

// unequal_steps: the larger signal alone meets it.
static void unequal_steps(void) {
  if (my_pe == 0) {
    shmem_long_put_signal(data, result, 1, &arrived, 1, SHMEM_SIGNAL_ADD, 2);  // races
  } else if (my_pe == 1) {
    shmem_uint64_atomic_add(&arrived, 10, 2);
  } else {
    shmem_uint64_wait_until(&arrived, SHMEM_CMP_GE, cured ? 11 : 5);
    sink = data[0];  // races
  }
}

// wait_for_any: it says nothing of the other flag.
static void wait_for_any(void) {
  static long flags[2];
  if (my_pe != 2) {
    data[0] = 1;  // races
    shmem_long_atomic_set(&flags[my_pe], 1, 2);
    return;
  }
  const size_t first = shmem_long_wait_until_any(flags, 2, NULL, SHMEM_CMP_EQ, 1);
  sink = shmem_long_g(data, cured ? first : 1 - first);  // races
}

// last_arrival: only the last to count itself in has heard from all.
static void last_arrival(void) {
  data[0] = 1;  // races
  if (shmem_long_atomic_fetch_inc(&flag, 0) != (cured ? 2 : 0)) return;
  for (int pe = 0; pe < 3; pe++) sink = shmem_long_g(data, pe);  // races
}

// many_updates: a fetch follows every update before it, whether or not that one fetched too.
static void many_updates(void) {
  if (my_pe == 0 && !cured) shmem_long_atomic_inc(&flag, 2);
  if (my_pe == 0) data[0] = 1;  // races
  if (my_pe == 0 && cured) shmem_long_atomic_inc(&flag, 2);
  for (int i = 0; my_pe == 1 && i < 50; i++) shmem_long_atomic_fetch_inc(&flag, 2);
  if (my_pe != 2) return;
  while (shmem_long_atomic_fetch_add(&flag, 0, 2) != 51) usleep(100);
  sink = shmem_long_g(data, 0);  // races
}

// mixed_atomics: those of two types are not atomic together.
static void mixed_atomics(void) {
  if (my_pe == 0) shmem_long_atomic_add(&flag, 1, 2);  // races
  if (my_pe == 1 && cured) shmem_long_atomic_add(&flag, 1, 2);
  if (my_pe == 1 && !cured) shmem_int_atomic_add((int*)&flag, 1, 2);  // races
}

// volatile_flag: polling one is no wait.
static void volatile_flag(void) {
  if (my_pe == 0) shmem_long_atomic_set(&flag, 1, 1);  // races
  if (my_pe != 1) return;
  if (cured) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
  while (*(volatile long*)&flag == 0) usleep(100);  // races
}

// locks: the holders of one follow each other, and clearing it completes their puts.
static void locks(void) {
  const bool takes_it = cured || my_pe == 0;
  if (takes_it) shmem_set_lock(&lock);
  shmem_long_p(data, my_pe, 2);  // races
  if (takes_it) shmem_clear_lock(&lock);
}

// unfinished_get: its private destination is not yet filled.
static void unfinished_get(void) {
  long own[4];
  shmem_long_get_nbi(own, data, 4, 0);  // races
  if (cured) shmem_quiet();
  sink = own[2];  // races
  shmem_quiet();
}

// unfinished_put: its private source may be read, but a fence does not free it.
static void unfinished_put(void) {
  long own = 1;
  shmem_long_put_nbi(&data[my_pe], &own, 1, 0);  // races
  sink = *(volatile long*)&own;
  cured ? shmem_quiet() : shmem_fence();
  *(volatile long*)&own = 2;  // races
  shmem_quiet();
}

// unfinished_fetch: nor is an atomic's result there.
static void unfinished_fetch(void) {
  long own;
  shmem_long_atomic_fetch_inc_nbi(&own, &flag, 0);  // races
  if (cured) shmem_quiet();
  sink = own;  // races
  shmem_quiet();
}

// strides: two PEs may share even a word, but not a byte.
static void strides(void) {
  if (my_pe != 2)
    shmem_char_iput((char*)data + (cured ? my_pe : 2 * my_pe), "abcd", 2, 1, 4, 2);  // races
}

// large_put: one byte in its middle is enough.
static void large_put(void) {
  static char source[1 << 16], dest[1 << 16];
  if (my_pe == 0) shmem_putmem(dest, source, sizeof dest, 1);  // races
  if (cured) shmem_barrier_all();
  if (my_pe == 1) sink = dest[40001];  // races
}

// pointers: a copy through one is seen at its target.
static void pointers(void) {
  if (my_pe == 0) memcpy(shmem_ptr(data, 1), result, sizeof data);  // races
  if (cured) shmem_sync_all();
  if (my_pe == 1) memset(&data[5], 1, 3);  // races
}

// thread_join: a barrier speaks only for the threads that its caller has heard from.
static void* store_data(void* unused) {
  data[0] = 1;  // races
  return unused;
}

static void thread_join(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, store_data, NULL);
  if (cured) pthread_join(thread, NULL);
  shmem_barrier_all();
  sink = shmem_long_g(data, (my_pe + 1) % 3);  // races
  if (!cured) pthread_join(thread, NULL);
}

static void run_in_two_threads(void* (*body)(void*)) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, body, i == 0 ? NULL : threads);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

// thread_mutex: its holders follow each other.
static void* store_in_turn(void* is_second) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  if (cured || is_second) pthread_mutex_lock(&mutex);
  data[0] = 1;  // races
  if (cured || is_second) pthread_mutex_unlock(&mutex);
  return NULL;
}

static void thread_mutex(void) { run_in_two_threads(store_in_turn); }

// thread_atomic: C's own atomics hand data over too.
static void* hand_over(void* is_second) {
  static atomic_bool is_ready;
  if (is_second) {
    while (cured && !is_ready) usleep(100);
    sink = data[0];  // races
  } else {
    data[0] = 1;  // races
    is_ready = true;
  }
  return NULL;
}

static void thread_atomic(void) { run_in_two_threads(hand_over); }

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  int provided;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
  my_pe = shmem_my_pe();
  take_arguments(argv);
  CASE(barrier);
  CASE(sync_alone);
  CASE(team_sync);
  CASE(allocation);
  CASE(broadcast);
  CASE(reduction);
  CASE(fence);
  CASE(fence_for_quiet);
  CASE(other_context);
  CASE(weak_wait);
  CASE(weak_flag);
  CASE(unequal_steps);
  CASE(wait_for_any);
  CASE(last_arrival);
  CASE(many_updates);
  CASE(mixed_atomics);
  CASE(volatile_flag);
  CASE(locks);
  CASE(unfinished_get);
  CASE(unfinished_put);
  CASE(unfinished_fetch);
  CASE(strides);
  CASE(large_put);
  CASE(pointers);
  CASE(thread_join);
  CASE(thread_mutex);
  CASE(thread_atomic);
  shmem_finalize();
  return 0;
}
