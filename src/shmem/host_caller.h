#pragma once

#include <type_traits>

#include "base/error.h"
#include "shmem/job.h"
#include "sundog/shmem/verbs.h"

namespace sundog::shmem {

// One call of a SHMEM face, by a host thread. It is the C boundary: nothing here throws, and an
// error ends the job. The thread does the work itself, unless the job has a GPU, which then does
// it.
class HostCaller {
 public:
  // `job` is null before init and after finalize.
  HostCaller(Job* job, const char* call, Stream stream = {})
      : job_(job), call_(call), stream_(stream) {}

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
  [[noreturn]] void end_with(const std::exception& error) const noexcept;
  // Says why a call that has an error code is about to return one.
  void warn(std::string_view reason) const;

  // The same for a request that may be refused. The team's first PE says why, and all get
  // `refused`.
  template <class Body>
  auto request(int team, std::invoke_result_t<Body, Job&> refused, Body body) const noexcept {
    return with_job([&](Job& job) {
      try {
        if (team == shmem::kWorld) job.place_heap(false);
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

  void put(void* dest, const void* source, std::size_t bytes, int pe,
           shmem::Completion when) const noexcept;
  void get(void* dest, const void* source, std::size_t bytes, int pe,
           shmem::Completion when) const noexcept;
  void put_strided(void* dest, const void* source, const rma::Strides& strides,
                   int pe) const noexcept;
  void get_strided(void* dest, const void* source, const rma::Strides& strides,
                   int pe) const noexcept;
  void put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                  std::uint64_t value, int op, int pe, shmem::Completion when) const noexcept;

  // Inlined into a typed call, these come down to a range check and one instruction. The long way
  // gets copies, so that the short one keeps nothing in memory.
  [[gnu::always_inline]] void post(const rma::Atomic& atomic, int pe) const noexcept {
    const rma::Atomic direct = shortcut(atomic, pe);
    if (direct.word == nullptr) return HostCaller(*this).post_slowly(atomic, pe);
    rma::perform(arch::Cpu{}, direct);
  }
  [[gnu::always_inline]] std::uint64_t fetch(const rma::Atomic& atomic, int pe) const noexcept {
    const rma::Atomic direct = shortcut(atomic, pe);
    if (direct.word == nullptr) return HostCaller(*this).fetch_slowly(atomic, pe);
    return rma::perform(arch::Cpu{}, direct);
  }
  void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const noexcept;

  std::uint64_t test(const rma::Condition& condition, rma::Quorum quorum,
                     std::size_t* indices) const noexcept;
  std::uint64_t wait(const rma::Condition& condition, rma::Quorum quorum,
                     std::size_t* indices) const noexcept;

  void fence() const noexcept;
  void quiet() const noexcept;

  // The call's buffers are still the program's own pointers.
  void collective(int handle, coll::Call call) const noexcept;
  template <class KnownReduction>
  void collective(int team, const coll::Call& call, KnownReduction /*unused*/) const noexcept {
    collective(team, call);
  }

  // The heap. These give null for no bytes, and when it is exhausted.
  void* allocate(std::size_t bytes, std::size_t alignment = Allocator::kGrain) const noexcept;
  void* allocate_zeroed(std::size_t count, std::size_t width) const noexcept;
  void* reallocate(void* block, std::size_t bytes) const noexcept;  // in host memory only
  void release(void* block) const noexcept;

  // Whether `address` is symmetric and `pe` exists. The pointer is null unless it is also mapped.
  bool is_accessible(const void* address, int pe) const noexcept;
  void* pointer(const void* address, int pe) const noexcept;

  int my_pe() const noexcept;
  int n_pes() const noexcept;
  int team_my_pe(int team) const noexcept;
  int team_n_pes(int team) const noexcept;
  int translate(int from, int rank, int to) const noexcept;
  [[noreturn]] void global_exit(int status) const noexcept;

 private:
  [[noreturn]] void fail_without_job() const;
  void explain(int team, const Refusal& refusal) const;
  template <class Make>
  void* make_block(std::size_t bytes, Make make) const;

  [[gnu::always_inline]] rma::Atomic shortcut(rma::Atomic atomic, int pe) const {
    const bool may =
        job_ != nullptr && !stream_ && arch::address_of(atomic.word) % atomic.width == 0;
    atomic.word = may ? job_->shortcut(atomic.word, atomic.width, pe) : nullptr;
    return atomic;
  }
  [[gnu::cold]] void post_slowly(rma::Atomic atomic, int pe) const noexcept;
  [[gnu::cold]] std::uint64_t fetch_slowly(rma::Atomic atomic, int pe) const noexcept;

  Gpu* gpu() const;
  // Where a symmetric address is on a PE: at `mapped`, or else at a place of the network.
  struct Target {
    char* mapped;
    RemoteAddress place;
    int pe;
  };
  Target find(rma::Access access, const void* address, std::size_t bytes, int pe) const;
  Target find(rma::Access access, const void* address, const rma::Strides& strides,
              std::ptrdiff_t stride, int pe) const;
  Target find(const rma::Atomic& atomic, int pe) const;
  void copy(void* dest, const void* source, std::size_t bytes, shmem::Completion when) const;
  void copy(void* dest, const void* source, const rma::Strides& strides) const;
  void put_far(const Target& dest, const void* source, const rma::Strides& strides,
               shmem::Completion when) const;
  void get_far(void* dest, const Target& source, const rma::Strides& strides,
               shmem::Completion when) const;
  void post_far(const Target& word, const rma::Atomic& atomic) const;
  void quiet_far() const;
  Network& network() const;
  NetProxy* stream_proxy() const;

  Job* job_;
  const char* call_;
  Stream stream_;
};

using HostVerbs = shmem::Verbs<HostCaller>;

}  // namespace sundog::shmem
