#pragma once

#include "sundog/coll/collective.h"
#include "sundog/nvshmem/kernel_state.h"

namespace sundog::nvshmem {

// The checks that would slow every transfer.
#ifdef SUNDOG_KERNEL_CHECKS
constexpr bool kChecksAll = true;
#else
constexpr bool kChecksAll = false;
#endif

// One call by a group of GPU threads. Every transfer is done by the time that it returns.
template <class Group>
class DeviceCaller {
 public:
  SUNDOG_INLINE DeviceCaller(const KernelState& state, const char* call)
      : state_(state), group_{{state.alarm, call, state.scope}} {}

  SUNDOG_INLINE void put(void* dest, const void* source, std::size_t bytes, int pe,
                         shmem::Completion /*when*/) const {
    check_extent(source, bytes);
    rma::transfer(group_, remote(dest, bytes, pe), source, bytes);
  }

  SUNDOG_INLINE void get(void* dest, const void* source, std::size_t bytes, int pe,
                         shmem::Completion /*when*/) const {
    check_extent(dest, bytes);
    rma::transfer(group_, dest, remote(source, bytes, pe), bytes);
  }

  SUNDOG_INLINE void put_strided(void* dest, const void* source, const rma::Strides& strides,
                                 int pe) const {
    check_extent(source, strides, strides.source);
    rma::transfer_strided(group_, remote(dest, strides, strides.dest, pe), source, strides);
  }

  SUNDOG_INLINE void get_strided(void* dest, const void* source, const rma::Strides& strides,
                                 int pe) const {
    check_extent(dest, strides, strides.dest);
    rma::transfer_strided(group_, dest, remote(source, strides, strides.source, pe), strides);
  }

  SUNDOG_INLINE void put_signal(void* dest, const void* source, std::size_t bytes,
                                std::uint64_t* word, std::uint64_t value, int op, int pe,
                                shmem::Completion /*when*/) const {
    check_extent(source, bytes);
    rma::transfer_and_signal(group_, remote(dest, bytes, pe), source, bytes,
                             remote(rma::signal_of(group_, word, value, op), pe));
  }

  SUNDOG_INLINE void post(const rma::Atomic& atomic, int pe) const { fetch(atomic, pe); }

  SUNDOG_INLINE std::uint64_t fetch(const rma::Atomic& atomic, int pe) const {
    return rma::perform(group_, remote(atomic, pe));
  }

  // A bare signal orders nothing; after a fence, the two make a release.
  SUNDOG_INLINE void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const {
    post(rma::signal_of(group_, word, value, op), pe);
  }

  SUNDOG_INLINE std::uint64_t test(const rma::Condition& condition, rma::Quorum quorum,
                                   std::size_t* indices) const {
    rma::check_comparison(group_, condition.comparison);
    return rma::test(group_, rma::AcquiringReader{group_.scope}, condition, quorum, indices);
  }

  SUNDOG_INLINE std::uint64_t wait(const rma::Condition& condition, rma::Quorum quorum,
                                   std::size_t* indices) const {
    rma::check_comparison(group_, condition.comparison);
    return rma::wait(group_, rma::AcquiringReader{group_.scope}, condition, quorum, indices);
  }

  SUNDOG_INLINE void fence() const { arch::fence_release(group_.scope); }
  SUNDOG_INLINE void quiet() const { arch::fence_full(group_.scope); }

  template <class KnownReduction>
  SUNDOG_INLINE void collective(int handle, coll::Call call, KnownReduction reduction) const {
    const coll::TeamView team = usable_team(handle);
    if (call.is_rooted()) coll::check_root(group_, team, call);
    call.locate(team, [&](const void* address, std::size_t bytes) {
      rma::check_symmetric(group_, state_.heap, address, bytes);
      check_extent(address, bytes);
      return state_.heap;
    });
    coll::run(group_, team, call, reduction);
  }

  SUNDOG_INLINE void* pointer(const void* address, int pe) const {
    const bool is_mapped = pe >= 0 && pe < state_.reachable_pes && state_.heap.holds(address, 1);
    return is_mapped ? state_.heap.on(pe, address) : nullptr;
  }

  SUNDOG_INLINE int my_pe() const { return team_my_pe(shmem::kWorld); }
  SUNDOG_INLINE int n_pes() const { return team_n_pes(shmem::kWorld); }

  SUNDOG_INLINE int team_my_pe(int handle) const {
    return handle == shmem::kInvalidTeam ? -1 : known_team(handle).rank;
  }

  SUNDOG_INLINE int team_n_pes(int handle) const {
    return handle == shmem::kInvalidTeam ? -1 : known_team(handle).size;
  }

  SUNDOG_INLINE int translate(int from, int rank, int to) const {
    if (from == shmem::kInvalidTeam || to == shmem::kInvalidTeam) return -1;
    return coll::translate(usable_team(from), rank, usable_team(to));
  }

  SUNDOG_INLINE void global_exit(int status) const {
    group_.fail({arch::Problem::kGlobalExit, {std::uint64_t(status)}});
  }

 private:
  // An empty transfer does nothing, so its addresses may be anything. Nor need a PE's own be
  // symmetric: they translate to themselves, and programs run their one-GPU reference that way.
  SUNDOG_INLINE char* remote(const void* address, std::size_t bytes, int pe) const {
    if (bytes != 0) {
      rma::check_pe(group_, pe, state_.reachable_pes);
      if (!state_.heap.holds(address, bytes) && pe != state_.predefined[shmem::kWorld].rank) {
        rma::check_symmetric(group_, state_.heap, address, bytes);
      }
      check_extent(address, bytes);
    }
    return state_.heap.on(pe, address);
  }

  SUNDOG_INLINE char* remote(const void* address, const rma::Strides& strides,
                             std::ptrdiff_t stride, int pe) const {
    const std::ptrdiff_t start = strides.start(stride);
    return remote(static_cast<const char*>(address) + start, strides.span(stride), pe) - start;
  }

  SUNDOG_INLINE rma::Atomic remote(rma::Atomic atomic, int pe) const {
    if (kChecksAll) rma::check_alignment(group_, atomic.word, atomic.width);
    atomic.word = remote(atomic.word, atomic.width, pe);
    return atomic;
  }

  SUNDOG_INLINE void check_extent(const void* address, std::size_t bytes) const {
    if (!kChecksAll || !state_.heap.holds(address, 1)) return;
    const std::size_t offset = state_.heap.offset_of(address);
    rma::Extent around{};
    SUNDOG_NO_UNROLL
    for (std::size_t i = 0; i < state_.extents->count; i++) {
      const rma::Extent block = state_.extents->blocks[i];
      if (block.start <= offset && block.end > around.end) around = block;
    }
    rma::check_extent(group_, state_.heap, around, address, bytes);
  }

  SUNDOG_INLINE void check_extent(const void* address, const rma::Strides& strides,
                                  std::ptrdiff_t stride) const {
    check_extent(static_cast<const char*>(address) + strides.start(stride), strides.span(stride));
  }

  SUNDOG_INLINE coll::TeamView known_team(int handle) const {
    if (static_cast<unsigned>(handle) < shmem::kPredefinedTeams) {
      if (state_.predefined[handle].size != 0) return state_.predefined[handle];
    } else if (state_.teams != nullptr) {
      const KernelTeam& team = state_.teams[shmem::place_of(handle)];
      if (team.handle == handle) return team.view;
    }
    group_.fail({arch::Problem::kNoSuchTeam, {std::uint64_t(handle)}});
  }

  SUNDOG_INLINE coll::TeamView usable_team(int handle) const {
    if (state_.alarm == nullptr) group_.fail({});  // which says that the heap has no place yet
    return known_team(handle);
  }

  const KernelState& state_;
  Group group_;
};

}  // namespace sundog::nvshmem
