// The verbs of sundog/shmem/verbs.h, for a host thread or a stream. The thread does the work
// itself, unless the job has a GPU, which then does it.
#pragma once

#include "shmem/host_call.h"
#include "sundog/shmem/verbs.h"

namespace sundog::shmem {

class HostCaller : public HostCall {
 public:
  HostCaller(Face face, Job* job, const char* call, const void* return_address, Stream stream = {})
      : HostCall(face, job, call, return_address), stream_(stream) {}

  static void mark(Trait /*for_the_checker*/) {}

  void put(void* dest, const void* source, std::size_t bytes, int pe,
           Completion when) const noexcept;
  void get(void* dest, const void* source, std::size_t bytes, int pe,
           Completion when) const noexcept;
  void put_strided(void* dest, const void* source, const rma::Strides& strides,
                   int pe) const noexcept;
  void get_strided(void* dest, const void* source, const rma::Strides& strides,
                   int pe) const noexcept;
  void put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                  std::uint64_t value, int op, int pe, Completion when) const noexcept;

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

 private:
  [[gnu::always_inline]] rma::Atomic shortcut(rma::Atomic atomic, int pe) const {
    const bool may =
        job_ != nullptr && !stream_ && arch::address_of(atomic.word) % atomic.width == 0;
    atomic.word = may ? job_->shortcut(atomic.word, atomic.width, pe) : nullptr;
    return atomic;
  }
  [[gnu::cold]] void post_slowly(rma::Atomic atomic, int pe) const noexcept;
  [[gnu::cold]] std::uint64_t fetch_slowly(rma::Atomic atomic, int pe) const noexcept;

  CallSite site_of_work() const {
    return stream_ ? CallSite::of_queueing(site().return_address) : site();
  }
  Gpu* gpu() const;
  // Where a symmetric address is on a PE: at `mapped`, or else at a place of the network.
  struct Target {
    char* mapped;
    RemoteAddress place;
    int pe;
    bool is_for_owner = false;  // the PE is mapped, but this is an update; see Gpu
  };
  Target find(rma::Access access, const void* address, std::size_t bytes, int pe) const;
  Target find(rma::Access access, const void* address, const rma::Strides& strides,
              std::ptrdiff_t stride, int pe) const;
  Target find(const rma::Atomic& atomic, int pe) const;
  void copy(void* dest, const void* source, std::size_t bytes, Completion when) const;
  void copy(void* dest, const void* source, const rma::Strides& strides) const;
  void transfer_far(rma::Request::Kind kind, const Target& far, const void* own,
                    const rma::Strides& strides, Completion when) const;
  void post_far(const Target& word, const rma::Atomic& atomic) const;
  std::uint64_t fetch_far(const Target& word, const rma::Atomic& atomic) const;
  void quiet_far() const;
  Network& network() const;
  NetProxy* stream_proxy() const;

  Stream stream_;
};

using HostVerbs = Verbs<HostCaller>;

}  // namespace sundog::shmem
