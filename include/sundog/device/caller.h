// The calls of a group of GPU threads: transfers, atomics, waits and collectives. It knows only the
// KernelState, so any face's device API can be built on it.
#pragma once

#include "sundog/coll/algorithms/direct.h"
#include "sundog/coll/algorithms/packets.h"
#include "sundog/coll/algorithms/scalar.h"
#include "sundog/coll/proxy_mailbox.h"
#include "sundog/coll/select.h"
#include "sundog/device/kernel_state.h"

namespace sundog::device {

// The checks that would slow every transfer.
#ifdef SUNDOG_KERNEL_CHECKS
constexpr bool kChecksAll = true;
#else
constexpr bool kChecksAll = false;
#endif

// One call by a group of GPU threads. A transfer with a mapped peer is done by the time that it
// returns, and the others go through the proxy.
template <class Group>
class DeviceCaller {
 public:
  SUNDOG_INLINE DeviceCaller(const KernelState& state, const char* call)
      : state_(state), group_(arch::group_of<Group>({state.device_status, call, state.scope})) {}

  static SUNDOG_INLINE void mark(shmem::Trait /*for_the_checker*/) {}

  SUNDOG_INLINE void put(void* dest, const void* source, std::size_t bytes, int pe,
                         shmem::Completion when) const {
    const int slot = find(dest, bytes, pe);
    check_extent(source, bytes);
    if (slot == rma::kRemote)
      return request(Request::kPut, dest, source, {0, 0, bytes, 1}, pe, when);
    rma::transfer(group_, state_.heap.in(slot, dest), source, bytes);
  }

  SUNDOG_INLINE void get(void* dest, const void* source, std::size_t bytes, int pe,
                         shmem::Completion when) const {
    const int slot = find(source, bytes, pe);
    check_extent(dest, bytes);
    if (slot == rma::kRemote)
      return request(Request::kGet, source, dest, {0, 0, bytes, 1}, pe, when);
    rma::transfer(group_, dest, state_.heap.in(slot, source), bytes);
  }

  SUNDOG_INLINE void put_strided(void* dest, const void* source, const rma::Strides& strides,
                                 int pe) const {
    const int slot = find(strides.lowest(dest, strides.dest), strides.span(strides.dest), pe);
    check_extent(strides.lowest(source, strides.source), strides.span(strides.source));
    if (slot == rma::kRemote) return request(Request::kPut, dest, source, strides, pe);
    rma::transfer_strided(group_, state_.heap.in(slot, dest), source, strides);
  }

  SUNDOG_INLINE void get_strided(void* dest, const void* source, const rma::Strides& strides,
                                 int pe) const {
    const int slot = find(strides.lowest(source, strides.source), strides.span(strides.source), pe);
    check_extent(strides.lowest(dest, strides.dest), strides.span(strides.dest));
    if (slot == rma::kRemote) return request(Request::kGet, source, dest, strides, pe);
    rma::transfer_strided(group_, dest, state_.heap.in(slot, source), strides);
  }

  // Whoever acquires the signal sees the data: the transfer's last sync puts every thread's stores
  // before the first thread's release.
  SUNDOG_INLINE void put_signal(void* dest, const void* source, std::size_t bytes,
                                std::uint64_t* word, std::uint64_t value, int op, int pe,
                                shmem::Completion when) const {
    rma::Atomic signal = rma::signal_of(group_, word, value, op);
    find(dest, bytes, pe);
    const int slot = find(signal, pe);
    check_extent(source, bytes);
    if (slot == rma::kRemote) {
      request(Request::kPut, dest, source, {0, 0, bytes, 1}, pe, when);
      if (group_.rank() == 0) request</*Fetches=*/false>(signal, pe);
      return;
    }
    rma::transfer(group_, state_.heap.in(slot, dest), source, bytes);
    if (group_.rank() != 0) return;
    if (is_for_owner(signal, pe)) {
      update_by_owner(signal, pe);
      return;
    }
    signal.word = state_.heap.in(slot, word);
    rma::release_signal(group_, signal);
  }

  SUNDOG_INLINE void post(const rma::Atomic& atomic, int pe) const { perform<false>(atomic, pe); }

  SUNDOG_INLINE std::uint64_t fetch(const rma::Atomic& atomic, int pe) const {
    return perform<true>(atomic, pe);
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
    return rma::wait(serving_inbox(), rma::AcquiringReader{group_.scope}, condition, quorum,
                     indices);
  }

  SUNDOG_INLINE void fence() const { arch::fence_release(group_.scope); }
  SUNDOG_INLINE void quiet() const {
    if (state_.fifo != nullptr) rma::request_quiet(state_.fifo, group_.call);
    arch::fence_full(group_.scope);
  }

  template <class KnownReduction>
  SUNDOG_INLINE void collective(int handle, coll::Call call, KnownReduction reduction) const {
    const coll::TeamView team = usable_team(handle);
    if (!is_usual_allreduce(team, call)) {
      locate(team, call);
      if (state_.fifo != nullptr) {
        if (!call.moves_data()) complete_requests();
        if (team.mailbox != nullptr) {
          return coll::run_by_proxy(group_, state_.fifo, team.mailbox, my_pe(), call);
        }
      }
      if (coll::select(call, team, Group::kPacketTraffic).algorithm != coll::Algorithm::kPackets) {
        return coll::run_direct(call.moves_data() ? group_ : serving_inbox(), team, call, reduction,
                                {});
      }
    }
    coll::is_scalar(group_, team, call) ? coll::run_scalar(group_, team, call, reduction)
                                        : coll::run_packets(group_, team, call, reduction);
  }

  SUNDOG_INLINE void* pointer(const void* address, int pe) const {
    if (!state_.slot_map.has(pe) || !state_.heap.holds(address, 1)) return nullptr;
    const int slot = state_.slot_map.slot_of(group_, pe);
    return slot != rma::kRemote ? state_.heap.in(slot, address) : nullptr;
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
  using Request = rma::Request;

  SUNDOG_INLINE Group serving_inbox() const {
    Group group = group_;
    group.serves_inbox = true;
    return group;
  }

  // One test for the usual case, which a loop can make once.
  SUNDOG_INLINE bool is_usual(const void* address, std::size_t bytes, int pe) const {
    return !kChecksAll && (state_.slot_map.is_in_row(pe) & state_.heap.holds(address, bytes));
  }

  // The same for an allreduce that goes by packets, a tenth of whose time would go on the checks.
  SUNDOG_INLINE bool is_usual_allreduce(const coll::TeamView& team, const coll::Call& call) const {
    constexpr std::size_t kMost = Group::kPacketTraffic;
    return !kChecksAll && call.kind == coll::Kind::kAllreduce &&
           (coll::surely_selects_packets(call, team, kMost) &
            state_.heap.holds(call.dest.address, kMost) &
            state_.heap.holds(call.source.address, kMost));
  }

  SUNDOG_INLINE void locate(const coll::TeamView& team, coll::Call& call) const {
    if (call.is_rooted()) coll::check_root(group_, team, call);
    call.locate(team, [&](const void* address, std::size_t bytes) {
      rma::check_symmetric(group_, state_.heap, address, bytes);
      check_extent(address, bytes);
      return state_.heap;
    });
  }

  SUNDOG_INLINE int usual_slot(int pe) const {
    const int slot = pe - state_.slot_map.first_in_row;
    if (slot < 0) __builtin_unreachable();
    return slot;
  }

  // The PE's slot. An empty transfer does nothing, so its addresses may be anything. Nor need a
  // PE's own be symmetric: they translate to themselves, and programs run their one-GPU reference
  // that way.
  SUNDOG_INLINE int find(const void* address, std::size_t bytes, int pe) const {
    if (is_usual(address, bytes, pe)) return usual_slot(pe);
    if (bytes == 0) return 0;
    const int slot = state_.slot_map.slot_of(group_, pe);
    if (!state_.heap.holds(address, bytes) && pe != state_.predefined[shmem::kWorld].rank) {
      rma::check_symmetric(group_, state_.heap, address, bytes);
    }
    check_extent(address, bytes);
    return slot;
  }

  SUNDOG_INLINE int find(const rma::Atomic& atomic, int pe) const {
    if (kChecksAll) rma::check_alignment(group_, atomic.word, atomic.width);
    return find(atomic.word, atomic.width, pe);
  }

  template <bool Fetches>
  SUNDOG_INLINE std::uint64_t perform(rma::Atomic atomic, int pe) const {
    const auto perform_in = [&](int slot) {
      atomic.word = state_.heap.in(slot, atomic.word);
      return rma::perform(group_, atomic);
    };
    // The compiler would otherwise send this case through the test for a remote PE.
    if (is_usual(atomic.word, atomic.width, pe) & !is_for_owner(atomic, pe)) {
      return perform_in(usual_slot(pe));
    }
    const int slot = find(atomic, pe);
    if (slot == rma::kRemote) return request<Fetches>(atomic, pe);
    return is_for_owner(atomic, pe) ? update_by_owner(atomic, pe) : perform_in(slot);
  }

  SUNDOG_INLINE bool is_for_owner(const rma::Atomic& atomic, int pe) const {
    return atomic.access == rma::Access::kUpdate &&
           ((state_.fifo_for_updates != nullptr) & (pe != state_.predefined[shmem::kWorld].rank));
  }

  // It waits for the answer, or a later store to that PE could overtake it.
  SUNDOG_INLINE std::uint64_t update_by_owner(const rma::Atomic& atomic, int pe) const {
    return rma::request</*Fetches=*/true>(state_.fifo_for_updates, group_.call, pe,
                                          state_.heap.remote(atomic.word).packed(), atomic);
  }

  template <bool Fetches>
  SUNDOG_INLINE std::uint64_t request(const rma::Atomic& atomic, int pe) const {
    return rma::request<Fetches>(state_.fifo, group_.call, pe,
                                 state_.heap.remote(atomic.word).packed(), atomic);
  }

  SUNDOG_INLINE void request(Request::Kind kind, const void* symmetric, const void* own,
                             const rma::Strides& strides, int pe,
                             shmem::Completion when = shmem::kOnReturn) const {
    rma::request(group_, state_.fifo, kind, when == shmem::kOnReturn, pe,
                 state_.heap.remote(symmetric).packed(), own, strides);
  }

  // A barrier includes a quiet, for what any of the group's threads has requested.
  SUNDOG_INLINE void complete_requests() const {
    group_.sync();
    if (group_.rank() == 0) rma::request_quiet(state_.fifo, group_.call);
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
    if (state_.device_status == nullptr)
      group_.fail({});  // which says that the heap has no place yet
    return known_team(handle);
  }

  const KernelState& state_;
  Group group_;
};

}  // namespace sundog::device
