// gcc's OpenMP library, which synchronises by futexes of its own.
#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "check/actor.h"
#include "check/hooks/next.h"

namespace sundog::check {
namespace {

// A parallel region or a task in the source. Its members serve as names of pools.
struct Construct {
  std::atomic<void (*)(void*)> body;
  char start, end, ordered, copy;
  std::array<char, 2> barriers;  // in turns, as a team's are
};

constexpr std::size_t kMaxConstructs = 512;
std::array<Construct, kMaxConstructs> constructs;
Construct no_region;

char finished_tasks, unnamed_critical, wide_atomics;
std::atomic<bool> tasks_have_dependences;

struct Membership {
  Construct* region;
  unsigned barriers_passed;
};
SUNDOG_OF_THREAD Membership membership{&no_region, 0};

void run_region(Construct& region, void* data) {
  const Membership outer = std::exchange(membership, {&region, 0});
  acquire_from(&region.start);
  region.body.load()(data);
  release_to(&region.end);
  membership = outer;
}

void run_task(Construct& task, void* data) {
  acquire_from(&task.start);
  if (tasks_have_dependences) acquire_from(&finished_tasks);
  task.body.load()(data);
  release_to(&finished_tasks);
}

template <void (*kRun)(Construct&, void*), std::size_t kIndex>
void run_construct(void* data) {
  kRun(constructs[kIndex], data);
}

// The library copies and edits a body's data, so nothing can travel with that. Each construct gets
// a function of its own instead.
template <void (*kRun)(Construct&, void*), std::size_t... kIndex>
void* entry_to(const Construct& construct, std::index_sequence<kIndex...> /*all*/) {
  static constexpr std::array<void (*)(void*), kMaxConstructs> kEntries{
      run_construct<kRun, kIndex>...};
  return reinterpret_cast<void*>(kEntries[&construct - constructs.data()]);
}

// Replaces the body by one that runs it.
template <void (*kRun)(Construct&, void*)>
Construct& begin_construct(void*& body) {
  const auto function = reinterpret_cast<void (*)(void*)>(body);
  for (Construct& construct : constructs) {
    void (*held)(void*) = construct.body;
    if (held == nullptr) construct.body.compare_exchange_strong(held, function);
    if (held != nullptr && held != function) continue;
    release_to(&construct.start);
    body = entry_to<kRun>(construct, std::make_index_sequence<kMaxConstructs>());
    return construct;
  }
  give_up(Error(Cause::kUsage,
                fmt::format("over {} parallel regions and tasks have run; check a part at a time",
                            kMaxConstructs)));
}

void end_region(const Construct& region) {
  acquire_from(&region.end);
  acquire_from(&finished_tasks);
}

void begin_task(void*& body, const void* flags) {
  constexpr std::uintptr_t kHasDependences = 8;
  if ((arch::address_of(flags) & kHasDependences) != 0) tasks_have_dependences = true;
  begin_construct<run_task>(body);
}

const void* reach_barrier() {
  const void* const round = &membership.region->barriers[membership.barriers_passed++ % 2];
  release_to(round);
  return round;
}

void leave_barrier(const void* round) {
  acquire_from(round);
  acquire_from(&finished_tasks);
}

}  // namespace

#define SUNDOG_REGION(name)                                                       \
  SUNDOG_SURROUND(name, const Construct& region = begin_construct<run_region>(a), \
                  end_region(region))
#define SUNDOG_BARRIER(name) \
  SUNDOG_SURROUND(name, const void* const round = reach_barrier(), leave_barrier(round))
#define SUNDOG_ENTRY(name, object) SUNDOG_SURROUND(name, , acquire_from(object))
#define SUNDOG_EXIT(name, object) SUNDOG_SURROUND(name, release_to(object), )

// clang-format off
SUNDOG_REGION(GOMP_parallel)
SUNDOG_REGION(GOMP_parallel_reductions)
SUNDOG_REGION(GOMP_parallel_sections)
SUNDOG_REGION(GOMP_parallel_loop_static)
SUNDOG_REGION(GOMP_parallel_loop_dynamic)
SUNDOG_REGION(GOMP_parallel_loop_guided)
SUNDOG_REGION(GOMP_parallel_loop_runtime)
SUNDOG_REGION(GOMP_parallel_loop_nonmonotonic_dynamic)
SUNDOG_REGION(GOMP_parallel_loop_nonmonotonic_guided)
SUNDOG_REGION(GOMP_parallel_loop_nonmonotonic_runtime)
SUNDOG_REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

SUNDOG_BARRIER(GOMP_barrier)
SUNDOG_BARRIER(GOMP_barrier_cancel)
SUNDOG_BARRIER(GOMP_loop_end)
SUNDOG_BARRIER(GOMP_loop_end_cancel)
SUNDOG_BARRIER(GOMP_sections_end)
SUNDOG_BARRIER(GOMP_sections_end_cancel)
SUNDOG_BARRIER(GOMP_workshare_task_reduction_unregister)

SUNDOG_SURROUND(GOMP_task, begin_task(a, g), )
SUNDOG_SURROUND(GOMP_taskloop, begin_task(a, nullptr), acquire_from(&finished_tasks))
SUNDOG_SURROUND(GOMP_taskloop_ull, begin_task(a, nullptr), acquire_from(&finished_tasks))
SUNDOG_ENTRY(GOMP_taskwait, &finished_tasks)
SUNDOG_ENTRY(GOMP_taskwait_depend, &finished_tasks)
SUNDOG_ENTRY(GOMP_taskgroup_end, &finished_tasks)

SUNDOG_ENTRY(GOMP_critical_start, &unnamed_critical)
SUNDOG_EXIT(GOMP_critical_end, &unnamed_critical)
SUNDOG_ENTRY(GOMP_critical_name_start, a)
SUNDOG_EXIT(GOMP_critical_name_end, a)
SUNDOG_ENTRY(GOMP_atomic_start, &wide_atomics)
SUNDOG_EXIT(GOMP_atomic_end, &wide_atomics)
SUNDOG_ENTRY(GOMP_ordered_start, &membership.region->ordered)
SUNDOG_EXIT(GOMP_ordered_end, &membership.region->ordered)
SUNDOG_ENTRY(GOMP_doacross_wait, &membership.region->ordered)
SUNDOG_EXIT(GOMP_doacross_post, &membership.region->ordered)
SUNDOG_ENTRY(GOMP_doacross_ull_wait, &membership.region->ordered)
SUNDOG_EXIT(GOMP_doacross_ull_post, &membership.region->ordered)
SUNDOG_ENTRY(GOMP_single_copy_start, &membership.region->copy)
SUNDOG_EXIT(GOMP_single_copy_end, &membership.region->copy)

SUNDOG_ENTRY(omp_set_lock, a)
SUNDOG_ENTRY(omp_test_lock, a)
SUNDOG_EXIT(omp_unset_lock, a)
SUNDOG_ENTRY(omp_set_nest_lock, a)
SUNDOG_ENTRY(omp_test_nest_lock, a)
SUNDOG_EXIT(omp_unset_nest_lock, a)
// clang-format on

}  // namespace sundog::check
