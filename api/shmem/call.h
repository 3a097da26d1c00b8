#pragma once

#include "api/shmem/collectives.h"
#include "api/shmem/job.h"
#include "shmem/heap_calls.h"
#include "sundog/openshmem/types.h"

namespace sundog::arch {
template <>
inline constexpr Type kTypeOf<sundog_complex_float> = Type::kComplexFloat;
template <>
inline constexpr Type kTypeOf<sundog_complex_double> = Type::kComplexDouble;
}  // namespace sundog::arch

namespace sundog::openshmem {

static_assert(SHMEM_CMP_GE == rma::kGreaterOrEqual && SHMEM_SIGNAL_ADD == rma::kSignalAdd);

// A team's handle is one more than the runtime's, which makes the invalid one null.
inline int handle_of(shmem_team_t team) { return static_cast<int>(arch::address_of(team) - 1); }
inline shmem_team_t team_of(int handle) {
  return reinterpret_cast<shmem_team_t>(std::intptr_t{handle} + 1);
}

// One call of the API: what OpenSHMEM adds to the verbs that it shares with NVSHMEM.
class ApiCall : public shmem::HostVerbs {
 public:
  // A default argument is evaluated in the API function, and so gives the place of its call.
  explicit ApiCall(const char* name, const void* return_address = __builtin_return_address(0))
      : shmem::HostVerbs(Job::kFace, current_job, name, return_address) {}

  int start(int requested, int* provided) const noexcept;
  void start_once() const noexcept;
  void stop() const noexcept;
  void query_thread(int* provided) const noexcept;
  void query_initialized(int* initialized) const noexcept;
  void get_version(int* major_version, int* minor_version) const noexcept;
  void get_name(char* name) const noexcept;

  // What a split is told about one of its results, and where to put it.
  struct NewTeam {
    const shmem_team_config_t* config;
    long mask;
    shmem_team_t* team;
  };
  int split_strided(int parent, int start, int stride, int size, NewTeam result) const noexcept;
  int split_2d(int parent, int xrange, NewTeam row, NewTeam column) const noexcept;
  int get_config(int team, long mask, shmem_team_config_t* config) const noexcept;
  void destroy_team(int team) const noexcept;
  // The result serves as a team's handle until the end of the full expression.
  ActiveSets::Lease active_set(int start, int log_stride, int size,
                               const long* sync) const noexcept;

  int create_context(int team, long options, shmem_ctx_t* context) const noexcept;
  void destroy_context(shmem_ctx_t context) const noexcept;
  int get_team(shmem_ctx_t context, shmem_team_t* team) const noexcept;
  // For calls that do nothing on the invalid context.
  void check(shmem_ctx_t context) const noexcept;

  // The PE that has `rank` in the context's team.
  int world_pe(shmem_ctx_t context, int rank) const noexcept {
    return context == SHMEM_CTX_DEFAULT ? rank : translate_rank(context, rank);
  }

  void set_lock(long* lock) const noexcept;
  int test_lock(long* lock) const noexcept;
  void clear_lock(long* lock) const noexcept;

  template <int Op>
  void signal_by(std::uint64_t* word, std::uint64_t value, int pe) const {
    signal(word, value, Op, pe);
  }

  // Where a non-blocking atomic puts its result.
  template <class T>
  static T& later(T* result) {
    return *result;
  }

  // The old reductions count in an int.
  std::size_t count(int elements) const noexcept;

  template <arch::Type Type>
  int collect(int team, void* dest, const void* source, std::size_t count) const {
    return run(openshmem::collect, team, opening(coll::Control::kCollect, count, Type), dest,
               source);
  }

  template <arch::Type Type>
  int alltoall_strided(int team, void* dest, const void* source, std::ptrdiff_t dest_stride,
                       std::ptrdiff_t source_stride, std::size_t count) const {
    return run(openshmem::alltoall_strided, team,
               opening(coll::Control::kStridedAlltoall, count, Type), dest, source, dest_stride,
               source_stride);
  }

  template <coll::Control Control, arch::Type Type>
  int scan(int team, void* dest, const void* source, std::size_t count) const {
    return run(openshmem::scan, team, opening(Control, count, Type), dest, source);
  }

  template <arch::Type Type>
  int broadcast_to_others(int team, void* dest, const void* source, std::size_t count,
                          int root) const {
    return run(openshmem::broadcast_to_others, team,
               {coll::Kind::kBroadcast, count, {Type}, {}, {}, root}, dest, source);
  }

 private:
  static coll::Call opening(coll::Control control, std::size_t count, arch::Type type) {
    return {.count = count, .reduction = {type}, .control = control};
  }

  template <class Body>
  decltype(auto) with_own_job(Body body) const noexcept {
    return with_job([&](shmem::Job& job) { return body(static_cast<Job&>(job)); });
  }

  template <class Algorithm, class... More>
  [[gnu::noinline]] int run(Algorithm algorithm, int team, coll::Call call, void* dest,
                            const void* source, More... more) const noexcept {
    call.dest = coll::Buffer::local(dest);
    call.source = coll::Buffer::local(source);
    guarded([&](shmem::Job& job) {
      const CallScope scope(job.teams().at(team).next_collective(name(), team, call));
      algorithm(*this, job, job.teams().at(team), call, more...);
    });
    return 0;
  }

  // Where a call is to store `what`. Ends the job if that is null.
  template <class T>
  T& output(T* address, const char* what) const noexcept;
  int translate_rank(shmem_ctx_t context, int rank) const noexcept;
};

}  // namespace sundog::openshmem
