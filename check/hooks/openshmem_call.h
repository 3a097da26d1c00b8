#pragma once

#include "api/shmem/call.h"
#include "check/collectives.h"
#include "sundog/check/watched.h"

namespace sundog::check {

// OpenSHMEM's own caller, as Watched needs one.
class ContextCaller : public openshmem::ApiCall {
 public:
  ContextCaller(const char* call, const void* return_address)
      : ApiCall(call, return_address), origin_{call, return_address, openshmem::current_job} {}

  // A call on a context begins with one of these.
  int world_pe(shmem_ctx_t context, int rank) const;
  void check(shmem_ctx_t context) const;

  int create_context(int team, long options, shmem_ctx_t* context) const;
  void destroy_context(shmem_ctx_t context) const;
  int split_strided(int parent, int start, int stride, int size, NewTeam result) const;
  int split_2d(int parent, int xrange, NewTeam row, NewTeam column) const;
  void destroy_team(int team) const;

  void set_lock(long* lock) const;
  int test_lock(long* lock) const;
  void clear_lock(long* lock) const;

  template <class T>
  T& later(T* result) const {
    note_in_flight(origin_, result, sizeof(T));
    return *result;
  }

 protected:
  const Origin& origin() const { return origin_; }
  template <class Work>
  static void in_turn(Work work) {
    work();
  }
  static bool is_queued() { return false; }
  static void catch_up() {}
  static bool is_usable() { return true; }

 private:
  void use(shmem_ctx_t context) const;

  mutable Origin origin_;
};

// One call of OpenSHMEM under the checker. It has all that the table asks of an openshmem::ApiCall.
class CheckedCall : public shmem::Verbs<Watched<ContextCaller>> {
 public:
  using Verbs::Verbs;

  template <int Op>
  void signal_by(std::uint64_t* word, std::uint64_t value, int pe) const {
    signal(word, value, Op, pe);
  }

  template <arch::Type Type>
  int collect(int team, void* dest, const void* source, std::size_t count) const {
    const std::size_t width = arch::width_of(Type);
    observe({team, {source, rma::bytes_of(count, width)}, {dest, sum_over(team, count) * width}},
            [&] { ApiCall::collect<Type>(team, dest, source, count); });
    return 0;
  }

  template <arch::Type Type>
  int alltoall_strided(int team, void* dest, const void* source, std::ptrdiff_t dest_stride,
                       std::ptrdiff_t source_stride, std::size_t count) const {
    const std::size_t width = arch::width_of(Type);
    const rma::Strides all =
        strides(width, dest_stride, source_stride, 1, rma::bytes_of(count, team_n_pes(team)));
    const bool is_possible = dest_stride > 0 && source_stride > 0;
    observe({team,
             {source, width, is_possible ? all.count : 0, all.source},
             {dest, width, all.count, all.dest}},
            [&] {
              ApiCall::alltoall_strided<Type>(team, dest, source, dest_stride, source_stride,
                                              count);
            });
    return 0;
  }

  template <coll::Control Control, arch::Type Type>
  int scan(int team, void* dest, const void* source, std::size_t count) const {
    const std::size_t bytes = rma::bytes_of(count, arch::width_of(Type));
    observe({team, {source, bytes}, {dest, bytes}},
            [&] { ApiCall::scan<Control, Type>(team, dest, source, count); });
    return 0;
  }

  template <arch::Type Type>
  int broadcast_to_others(int team, void* dest, const void* source, std::size_t count,
                          int root) const {
    const std::size_t bytes = rma::bytes_of(count, arch::width_of(Type));
    const bool is_root = team_my_pe(team) == root;
    observe({team, {source, is_root ? bytes : 0}, {dest, is_root ? 0 : bytes}, is_root},
            [&] { ApiCall::broadcast_to_others<Type>(team, dest, source, count, root); });
    return 0;
  }

 private:
  // Collective.
  std::size_t sum_over(int team, std::size_t count) const;
};

}  // namespace sundog::check
