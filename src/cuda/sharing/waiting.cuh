// How the one block that stays behind a wide kernel waits for peers: with a thread, or by leaving
// the wait to its stream.
#pragma once

#include "cuda/failed_output.cuh"
#include "cuda/sharing/launch.h"

namespace sundog::cuda {

template <class Word>
SUNDOG_INLINE Word fetch_add(Word* word, Word value, arch::Scope scope) {
  return arch::fetch_update<Word>(word, arch::Update::kAdd, value, 0, scope);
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
  arch::store_relaxed(&word.launch, arch::launch_of_kernel(), kScope);
  arch::store_relaxed<std::uint64_t>(&word.call, arch::address_of(call), kScope);
  arch::store_relaxed(&word.ticket, arch::Gpu::arbitrary() | 1, kScope);
  arch::fence_full(kScope);
}

SUNDOG_INLINE void release_stream(WaitWord& word) {
  arch::fence_full(arch::Scope::kSystem);
  arch::store_relaxed(&word.ticket, 0U, arch::Scope::kSystem);
}

}  // namespace sundog::cuda
