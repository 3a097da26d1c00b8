// The shape of a kernel that is wide and yet holds nothing while it waits. Block 0 finds out what
// there is to do, without waiting for any peer. All blocks do that, and end. Only the last of them
// stays, to tell the peers and to wait for them.
#pragma once

#include "cuda/failed_output.cuh"
#include "cuda/sharing/launch.h"

namespace sundog::cuda {

template <class Word>
SUNDOG_INLINE Word fetch_add(Word* word, Word value, arch::Scope scope) {
  return arch::fetch_update<Word>(word, arch::Update::kAdd, value, 0, scope);
}

// Block 0 calls `decide`, and every thread of the grid gets what that gave thread 0, which is not
// 0. A GPU starts blocks in the order of their numbers, so none waits for one that has no room.
template <class Decide>
SUNDOG_INLINE std::uint32_t decide_for_grid(const arch::FullBlock& block, GridState& grid,
                                            Decide decide) {
  __shared__ std::uint32_t shared_verdict;
  std::uint32_t verdict = blockIdx.x == 0 ? static_cast<std::uint32_t>(decide()) : 0;
  if (block.rank() == 0) {
    if (blockIdx.x != 0) {
      const arch::Thread unabortable{{nullptr, block.call, block.scope}};
      arch::wait(unabortable, arch::kAnyPe, [&] {
        return (verdict = arch::begin_acquire(&grid.verdict, arch::Scope::kGpu)) != 0;
      });
      arch::end_acquire();
    } else if (gridDim.x > 1) {
      arch::store_release(&grid.verdict, verdict, arch::Scope::kGpu);
    }
    shared_verdict = verdict;
  }
  block.sync();
  return shared_verdict;
}

// Whether all the other blocks have got here. If so, this one has acquired their stores.
SUNDOG_INLINE bool is_last_block(const arch::FullBlock& block, GridState& grid) {
  block.sync();
  if (gridDim.x == 1) return true;
  bool is_last = true;
  if (block.rank() == 0) {
    arch::fence_release(block.scope);
    is_last = fetch_add(&grid.exits, 1U, arch::Scope::kGpu) == gridDim.x - 1;
    if (is_last) {
      arch::fence_release(block.scope);
      arch::store_relaxed(&grid.verdict, 0U, arch::Scope::kGpu);
      arch::store_relaxed(&grid.exits, 0U, arch::Scope::kGpu);
    }
  }
  return block.all(is_last);
}

// What a wait does now and then, if it must tidy up before it gives up, which arch::wait would do
// at once. Returns false after an abort.
SUNDOG_INLINE bool report_wait(const arch::Gpu& gpu, int pe, std::uint32_t since) {
  if (arch::is_aborted(gpu.device_status)) return false;
  arch::note_wait(gpu.device_status, gpu.call, pe, since);
  return true;
}

// A peer may be copying to or from the buffers of a call that gives up. The program is free to
// reuse them afterwards, so this waits for the peer, but not for ever: it may have died.
template <class IsOver>
SUNDOG_INLINE void await_peers_copy(IsOver is_over) {
  constexpr std::uint32_t kPatience = 500;
  const std::uint32_t start = arch::milliseconds();
  for (arch::Gpu::Backoff backoff; !is_over();) {
    if (backoff.is_time_to_look() && arch::milliseconds() - start > kPatience) return;
  }
}

SUNDOG_INLINE WaitWord& wait_word(const WaitWords& words, const coll::Member& owner, int index) {
  return words.pages[owner.slot][index];
}

// Makes the stream wait after this kernel. The caller then looks again, and releases it if there is
// no need: a peer stores its news, and after a fence releases, so one of the two does.
SUNDOG_INLINE void hold_stream(WaitWord& word, const char* call, int pe) {
  constexpr auto kScope = arch::Scope::kSystem;
  if (arch::load_relaxed(&word.is_suspended, kScope) != 0) return;
  arch::store_relaxed<std::uint32_t>(&word.pe, pe, kScope);
  arch::store_relaxed<std::uint64_t>(&word.call, arch::address_of(call), kScope);
  arch::store_relaxed(&word.ticket, arch::Gpu::arbitrary() | 1, kScope);
  arch::fence_full(kScope);
}

SUNDOG_INLINE void release_stream(WaitWord& word) {
  arch::fence_full(arch::Scope::kSystem);
  arch::store_relaxed(&word.ticket, 0U, arch::Scope::kSystem);
}

}  // namespace sundog::cuda
