// What a call that fails on a stream leaves in its destination: 0xFF in every byte, which is NaN in
// every float type. Programs read a result before they ask for errors, so it must not pass for one.
//
// Threads give up at different times, while others may still read a source that is also the
// destination, or write to it. So the threads of a kernel count themselves out, and the last of
// them fills the destination if any has failed.
#pragma once

#include "cuda/launch.h"

namespace sundog::cuda {

struct Outputs {
  // Threads that have ended, in the low half, and those that failed, in the high. It is zero
  // between kernels. Null for a kernel that fills nothing.
  std::uint64_t* exits;
  const coll::Message* messages;  // those that are not sends are filled
  int count;
  unsigned blocks;  // that count themselves out
};

// For a grid whose last block alone can give up, once no other touches the buffers. None calls
// finish_call().
SUNDOG_INLINE Outputs of_last_block(Outputs outputs) {
  outputs.blocks = 1;
  return outputs;
}

// In shared memory, since a thread can give up anywhere. Each stores the same when it starts.
SUNDOG_INLINE Outputs& outputs_of_kernel() {
  __shared__ Outputs outputs;
  return outputs;
}

SUNDOG_INLINE void fill_outputs() {
  arch::fence_full(arch::Scope::kGpu);
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  const Outputs outputs = outputs_of_kernel();
  SUNDOG_NO_UNROLL
  for (int i = 0; i < outputs.count; i++) {
    const coll::Message message = outputs.messages[i];
    char* const end = message.buffer + (message.is_send ? 0 : message.bytes);
    SUNDOG_NO_UNROLL
    for (char* at = message.buffer; at < end;) {
      if (arch::address_of(at) % 16 == 0 && end - at >= 16) {
        *reinterpret_cast<arch::WordPair*>(at) = {kOnes, kOnes};
        at += 16;
      } else {
        *at++ = static_cast<char>(0xff);
      }
    }
  }
}

SUNDOG_INLINE void count_out(unsigned threads, bool have_failed) {
  std::uint64_t* const exits = outputs_of_kernel().exits;
  const std::uint64_t own = threads | std::uint64_t{have_failed} << 32;
  const std::uint64_t all =
      own + arch::fetch_update<std::uint64_t>(exits, arch::Update::kAdd, own, 0, arch::Scope::kGpu);
  if (static_cast<unsigned>(all) != outputs_of_kernel().blocks * blockDim.x) return;
  arch::store_relaxed<std::uint64_t>(exits, 0, arch::Scope::kGpu);
  if (all >> 32 != 0) fill_outputs();
}

static SUNDOG_APART void count_failure() {
  if (outputs_of_kernel().exits == nullptr) return;
  arch::fence_full(arch::Scope::kGpu);
  count_out(1, true);
}

// Ends a kernel that has outputs. A lone block that is still whole knows that none has failed.
SUNDOG_INLINE void finish_call(const arch::Block& block, const std::uint64_t* exits) {
  if (exits == nullptr) return;
  block.sync_or_end();
  if (gridDim.x > 1 && block.rank() == 0) count_out(block.size(), false);
}

}  // namespace sundog::cuda

namespace sundog::arch {

// The end stands here, or the assembler would keep the caller's registers for after the call.
[[noreturn]] SUNDOG_INLINE void abandon_call() {
  cuda::count_failure();
  end_thread();
}

}  // namespace sundog::arch
