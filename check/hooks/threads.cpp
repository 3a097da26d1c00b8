// POSIX's threads, on which C++'s are built, and C11's.
#include <cxxabi.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "check/actor.h"
#include "check/hooks/next.h"
#include "check/modules.h"

namespace sundog::check {
namespace {

// Sundog's own locks order nothing that a program may count on.
bool is_programs_call(const void* return_address) {
  return has_session() && !is_sundogs(return_address);
}

const void* name_of(pthread_t thread) { return reinterpret_cast<const void*>(thread); }

// As a key's destructor this runs after those of thread-local variables, and after pthread_exit.
void end_thread(void* /*value*/) {
  if (!has_session()) return;
  HappensBefore last;
  retire_host_actor(last);
  clock_of(name_of(pthread_self())).release(last);
}

template <class Result>
struct Start {
  Result (*body)(void*);
  void* argument;
  HappensBefore inherited;

  static Result run(void* data) {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, end_thread);
      return made;
    }();
    pthread_setspecific(key, data);
    const Start start = std::move(*std::unique_ptr<Start>(static_cast<Start*>(data)));
    with_actor([&](Actor& actor) { actor.strand.acquire(start.inherited); });
    return start.body(start.argument);
  }
};

// `create` takes a body and its argument, and returns 0 for success.
template <class Result, class Create>
int create_thread(Result (*body)(void*), void* argument, Create create) {
  auto* start = new Start<Result>{body, argument, {}};
  with_actor([&](Actor& actor) { start->inherited = actor.strand.release(); });
  const int error = create(Start<Result>::run, start);
  if (error != 0) delete start;
  return error;
}

// A barrier takes turns with two clocks, as a team does. Nobody comes to a round before all have
// come to the one before, so arrivals can simply be counted.
class Barriers {
 public:
  void set(const void* barrier, unsigned threads) {
    const std::lock_guard lock(lock_);
    counts_[barrier] = {threads, 0};
  }

  const void* arrive(const void* barrier) {
    const std::lock_guard lock(lock_);
    Count& count = counts_[barrier];
    return static_cast<const char*>(barrier) + count.arrivals++ / count.threads % 2;
  }

 private:
  struct Count {
    std::uint64_t threads = UINT64_MAX;
    std::uint64_t arrivals = 0;
  };

  SpinLock lock_;
  std::map<const void*, Count> counts_;
};

using Routine = void (*)();
SUNDOG_OF_THREAD Routine routine_to_run_once;
SUNDOG_OF_THREAD const void* flag_to_run_once;

template <class Call>
void run_once(const void* flag, void (*routine)(), Call call) {
  routine_to_run_once = routine;
  flag_to_run_once = flag;
  call([] {
    const void* const own_flag = flag_to_run_once;  // the routine may run others once
    routine_to_run_once();
    release_to(own_flag);
  });
  acquire_from(flag);
}

}  // namespace
}  // namespace sundog::check

using sundog::check::acquire_from;
using sundog::check::release_to;

// `after` is done if the call returns 0, or if it is one that always takes effect.
#define SUNDOG_SYNC(name, parameters, arguments, before, always, after)                \
  int name parameters {                                                                \
    const bool is_seen = sundog::check::is_programs_call(__builtin_return_address(0)); \
    if (is_seen) before;                                                               \
    const int result = SUNDOG_NEXT(name) arguments;                                    \
    if (is_seen && (always || result == 0)) after;                                     \
    return result;                                                                     \
  }
#define SUNDOG_TAKES(name, parameters, arguments, object) \
  SUNDOG_SYNC(name, parameters, arguments, void(), false, acquire_from(object))
#define SUNDOG_GIVES(name, parameters, arguments, object) \
  SUNDOG_SYNC(name, parameters, arguments, release_to(object), false, void())
#define SUNDOG_WAITS_WITH(name, parameters, arguments) \
  SUNDOG_SYNC(name, parameters, arguments, release_to(mutex), true, acquire_from(mutex))
#define SUNDOG_JOINS(name, parameters, arguments) \
  SUNDOG_TAKES(name, parameters, arguments, sundog::check::name_of(thread))

// clang-format off
#define SUNDOG_LOCKS(prefix, verb, Lock, after)                                                    \
  SUNDOG_SYNC(prefix##verb, (Lock* lock) noexcept, (lock), void(), false, after)                   \
  SUNDOG_SYNC(prefix##try##verb, (Lock* lock) noexcept, (lock), void(), false, after)              \
  SUNDOG_SYNC(prefix##timed##verb, (Lock* lock, const timespec* end) noexcept, (lock, end),        \
              void(), false, after)                                                                \
  SUNDOG_SYNC(prefix##clock##verb, (Lock* lock, clockid_t clock, const timespec* end) noexcept,    \
              (lock, clock, end), void(), false, after)

// The C library's headers give the parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

SUNDOG_JOINS(pthread_join, (pthread_t thread, void** value), (thread, value))
SUNDOG_JOINS(pthread_tryjoin_np, (pthread_t thread, void** value) noexcept, (thread, value))
SUNDOG_JOINS(pthread_timedjoin_np, (pthread_t thread, void** value, const timespec* end), (thread, value, end))
SUNDOG_JOINS(thrd_join, (thrd_t thread, int* value), (thread, value))

SUNDOG_LOCKS(pthread_mutex_, lock, pthread_mutex_t, acquire_from(lock))
SUNDOG_GIVES(pthread_mutex_unlock, (pthread_mutex_t* lock) noexcept, (lock), lock)
SUNDOG_TAKES(mtx_lock, (mtx_t* lock), (lock), lock)
SUNDOG_TAKES(mtx_trylock, (mtx_t* lock), (lock), lock)
SUNDOG_TAKES(mtx_timedlock, (mtx_t* lock, const timespec* end), (lock, end), lock)
SUNDOG_GIVES(mtx_unlock, (mtx_t* lock), (lock), lock)
SUNDOG_TAKES(pthread_spin_lock, (pthread_spinlock_t* lock) noexcept, (lock), const_cast<int*>(lock))
SUNDOG_TAKES(pthread_spin_trylock, (pthread_spinlock_t* lock) noexcept, (lock), const_cast<int*>(lock))
SUNDOG_GIVES(pthread_spin_unlock, (pthread_spinlock_t* lock) noexcept, (lock), const_cast<int*>(lock))

SUNDOG_LOCKS(pthread_rwlock_, rdlock, pthread_rwlock_t, acquire_from(lock))
SUNDOG_LOCKS(pthread_rwlock_, wrlock, pthread_rwlock_t, acquire_from(lock))
SUNDOG_GIVES(pthread_rwlock_unlock, (pthread_rwlock_t* lock) noexcept, (lock), lock)

SUNDOG_WAITS_WITH(pthread_cond_wait, (pthread_cond_t* condition, pthread_mutex_t* mutex), (condition, mutex))
SUNDOG_WAITS_WITH(pthread_cond_timedwait, (pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end), (condition, mutex, end))
SUNDOG_WAITS_WITH(pthread_cond_clockwait, (pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* end), (condition, mutex, clock, end))
SUNDOG_WAITS_WITH(cnd_wait, (cnd_t* condition, mtx_t* mutex), (condition, mutex))
SUNDOG_WAITS_WITH(cnd_timedwait, (cnd_t* condition, mtx_t* mutex, const timespec* end), (condition, mutex, end))

SUNDOG_TAKES(sem_wait, (sem_t* semaphore), (semaphore), semaphore)
SUNDOG_TAKES(sem_trywait, (sem_t* semaphore) noexcept, (semaphore), semaphore)
SUNDOG_TAKES(sem_timedwait, (sem_t* semaphore, const timespec* end), (semaphore, end), semaphore)
SUNDOG_GIVES(sem_post, (sem_t* semaphore) noexcept, (semaphore), semaphore)
// clang-format on

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  return sundog::check::create_thread(body, argument, [&](auto run, void* start) {
    return SUNDOG_NEXT(pthread_create)(thread, attributes, run, start);
  });
}

int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
  return sundog::check::create_thread(body, argument, [&](auto run, void* start) {
    return SUNDOG_NEXT(thrd_create)(thread, run, start);
  });
}

int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                         unsigned threads) noexcept {
  if (threads != 0) sundog::per_process<sundog::check::Barriers>().set(barrier, threads);
  return SUNDOG_NEXT(pthread_barrier_init)(barrier, attributes, threads);
}

int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  const void* const round = sundog::per_process<sundog::check::Barriers>().arrive(barrier);
  release_to(round);
  const int result = SUNDOG_NEXT(pthread_barrier_wait)(barrier);
  acquire_from(round);
  return result;
}

int pthread_once(pthread_once_t* flag, void (*routine)()) {
  int result = 0;
  sundog::check::run_once(flag, routine,
                          [&](void (*run)()) { result = SUNDOG_NEXT(pthread_once)(flag, run); });
  return result;
}

void call_once(once_flag* flag, void (*routine)()) {
  sundog::check::run_once(flag, routine, [&](void (*run)()) { SUNDOG_NEXT(call_once)(flag, run); });
}
}

// The first look at a static variable's guard is an atomic load in the program's own code.
namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* guard) {
  const int is_first = SUNDOG_NEXT(__cxa_guard_acquire)(guard);
  if (sundog::check::is_programs_call(__builtin_return_address(0))) acquire_from(guard);
  return is_first;
}

extern "C" void __cxa_guard_release(__guard* guard) noexcept {
  if (sundog::check::is_programs_call(__builtin_return_address(0))) release_to(guard);
  SUNDOG_NEXT(__cxa_guard_release)(guard);
}

}  // namespace __cxxabiv1
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
