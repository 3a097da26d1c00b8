// One call of a SHMEM face, by a host thread. It is the C boundary: nothing here throws, and an
// error ends the job.
#pragma once

#include <type_traits>

#include "base/error.h"
#include "shmem/job.h"
#include "shmem/observer.h"

namespace sundog::shmem {

class HostCall {
 public:
  // `job` is null before init and after finalize.
  HostCall(Face face, Job* job, const char* call, const void* return_address)
      : job_(job), call_(call), return_address_(return_address), face_(face) {}

  // Returns body(job).
  template <class Body>
  decltype(auto) with_job(Body body) const noexcept {
    const CallScope scope({call_});
    return guarded(body);
  }

  // The same for a body that never waits, or that opens its own CallScope.
  template <class Body>
  decltype(auto) guarded(Body body) const noexcept {
    try {
      if (job_ == nullptr) fail_without_job();
      return body(*job_);
    } catch (const std::exception& error) {
      end_with(error);
    }
  }

  const char* name() const { return call_; }
  CallSite site() const { return {return_address_}; }
  [[noreturn]] void end_with(const std::exception& error) const noexcept;
  // Says why a call that has an error code is about to return one.
  void warn(std::string_view reason) const;

  // The same for a request that may be refused. The team's first PE says why, and all get
  // `refused`.
  template <class Body>
  auto request(int team, std::invoke_result_t<Body, Job&> refused, Body body) const noexcept {
    return with_job([&](Job& job) {
      try {
        if (team == kWorld) job.place_heap(false);
        return body(job);
      } catch (const Refusal& refusal) {
        explain(team, refusal);
        return refused;
      }
    });
  }

  // A request in which `make` stores new teams' handles in `results`. Unless it returns 0, they are
  // invalid; and so they are, with no message, if the parent is.
  int split(int parent, std::initializer_list<int*> results,
            const std::function<void(Teams&)>& make) const noexcept;

  // Whether `address` is symmetric and `pe` exists. The pointer is null unless it is also mapped.
  bool is_accessible(const void* address, int pe) const noexcept;
  void* pointer(const void* address, int pe) const noexcept;

  int my_pe() const noexcept { return job().world().pe(); }
  int n_pes() const noexcept { return job().world().size(); }
  int team_my_pe(int team) const noexcept;
  int team_n_pes(int team) const noexcept;
  int translate(int from, int rank, int to) const noexcept;
  [[noreturn]] void global_exit(int status) const noexcept;

 protected:
  Job* job_;
  const char* call_;

 private:
  Job& job() const noexcept {
    return guarded([](Job& job) -> Job& { return job; });
  }
  [[noreturn]] void fail_without_job() const;
  void explain(int team, const Refusal& refusal) const;

  const void* return_address_;
  Face face_;
};

}  // namespace sundog::shmem
