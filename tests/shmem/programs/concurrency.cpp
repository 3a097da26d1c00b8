// Locks, and calls from several threads at once.
#include <sched.h>

#include <thread>
#include <vector>

#include "harness.h"

namespace checks {
namespace {

// An increment by get and put, which loses counts unless the lock excludes and completes.
void count_under_lock(long* lock, long* counter, int times) {
  for (int i = 0; i < times; i++) {
    if (i % 3 == 0) {
      while (CALL(shmem_test_lock)(lock) != 0) sched_yield();
    } else {
      CALL(shmem_set_lock)(lock);
    }
    const long count = shmem_long_g(counter, pes() - 1) + 1;
    if (i % 8 == 0) sched_yield();
    shmem_long_put_nbi(counter, &count, 1, pes() - 1);
    CALL(shmem_clear_lock)(lock);
  }
}

CASE(locks) {
  static long global_lock;
  static long counter;
  auto* const heap_lock = static_cast<long*>(shmem_calloc(1, sizeof(long)));
  for (long* lock : {&global_lock, heap_lock}) {
    if (me() == pes() - 1) REQUIRE(shmem_test_lock(lock) == 0);
    shmem_barrier_all();
    REQUIRE(shmem_test_lock(lock) == 1);
    shmem_barrier_all();
    if (me() == pes() - 1) shmem_clear_lock(lock);
    delay_one_pe();
    count_under_lock(lock, &counter, 100);
    shmem_barrier_all();
  }
  REQUIRE(shmem_long_g(&counter, pes() - 1) == 200L * pes());
  shmem_free(heap_lock);
}

// The tickets have 20 bits.
CASE(lock_wraps_around) {
  static long lock;
  for (int i = 0; i < (1 << 20) - 10 && me() == 0; i++) {
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
  }
  shmem_barrier_all();
  static long counter;
  count_under_lock(&lock, &counter, 30);
  shmem_barrier_all();
  REQUIRE(shmem_long_g(&counter, pes() - 1) == 30L * pes());
}

// Each thread has its own contexts, team and work array, and all share a lock and a counter.
CASE(threads) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 20;
  static long lock, locked_count, atomic_count;
  static struct {
    long source, dest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync[SHMEM_REDUCE_SYNC_SIZE];
  } symmetric[kThreads];

  std::vector<std::thread> workers;
  for (auto& own : symmetric) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team) == 0);
    workers.emplace_back([team, cells = &own] {
      for (long round = 0; round < kRounds; round++) {
        shmem_ctx_t context = SHMEM_CTX_INVALID;
        REQUIRE(shmem_team_create_ctx(team, SHMEM_CTX_PRIVATE, &context) == 0);
        shmem_ctx_long_atomic_inc(context, &atomic_count, 0);
        shmem_ctx_destroy(context);
        count_under_lock(&lock, &locked_count, 2);

        const long base = 1000 * (cells - symmetric) + round;
        cells->source = base + me();
        shmem_long_max_reduce(team, &cells->dest, &cells->source, 1);
        REQUIRE(cells->dest == base + pes() - 1);
        shmem_long_min_to_all(&cells->dest, &cells->source, 1, 0, 0, pes(), cells->work,
                              cells->sync);
        REQUIRE(cells->dest == base);
      }
      shmem_team_destroy(team);
    });
  }
  for (std::thread& worker : workers) worker.join();
  shmem_barrier_all();
  REQUIRE(shmem_long_g(&atomic_count, 0) == kThreads * kRounds * pes());
  REQUIRE(shmem_long_g(&locked_count, pes() - 1) == 2 * kThreads * kRounds * pes());
}

// More work arrays than a PE can have teams.
CASE(many_work_arrays) {
  constexpr int kArrays = 2100;
  static long syncs[kArrays][SHMEM_REDUCE_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
  static long source, dest;
  for (int i = 0; i < kArrays; i++) {
    source = i + me();
    shmem_long_max_to_all(&dest, &source, 1, 0, 0, pes(), work, syncs[i]);
    REQUIRE(dest == i + pes() - 1);
  }
}

// PE 0 makes its calls one after another, from the last. The others wait in all of them at once.
CASE(work_arrays_in_any_order) {
  constexpr int kCalls = 5;
  static struct {
    long source, dest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync[SHMEM_REDUCE_SYNC_SIZE];
  } symmetric[kCalls];
  const auto reduce = [](int call) {
    auto& own = symmetric[call];
    own.source = 100 * call + me();
    shmem_long_max_to_all(&own.dest, &own.source, 1, 0, 0, pes(), own.work, own.sync);
    REQUIRE(own.dest == 100 * call + pes() - 1);
  };
  std::vector<std::thread> workers;
  for (int call = 0; call < kCalls; call++) {
    me() == 0 ? reduce(kCalls - 1 - call) : void(workers.emplace_back(reduce, call));
  }
  for (std::thread& worker : workers) worker.join();
}

}  // namespace
}  // namespace checks
