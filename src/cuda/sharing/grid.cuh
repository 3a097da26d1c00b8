// How the blocks of one grid agree, without waiting for any other kernel.
#pragma once

#include "cuda/sharing/waiting.cuh"

namespace sundog::cuda {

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

struct Exit {
  bool is_last;         // all the other blocks have exited, and this one has acquired their stores
  std::uint32_t flags;  // those that any of them has raised
};

// Every block calls this once, with the flags that its thread 0 raises.
SUNDOG_INLINE Exit exit_grid(const arch::FullBlock& block, GridState& grid, std::uint32_t flags) {
  constexpr auto kScope = arch::Scope::kGpu;
  __shared__ Exit exit;
  block.sync();
  if (block.rank() == 0) {
    const std::uint64_t high = std::uint64_t{flags} << 32;
    std::uint64_t earlier = high;
    if (gridDim.x > 1) {
      if (flags != 0) arch::fetch_update(&grid.exits, arch::Update::kOr, high, {}, kScope);
      arch::fence_release(block.scope);
      earlier = fetch_add<std::uint64_t>(&grid.exits, 1, kScope);
    }
    exit = {static_cast<std::uint32_t>(earlier) == gridDim.x - 1,
            static_cast<std::uint32_t>(earlier >> 32)};
    if (exit.is_last && gridDim.x > 1) {
      arch::fence_acquire(block.scope);
      arch::store_relaxed(&grid.verdict, 0U, kScope);
      arch::store_relaxed<std::uint64_t>(&grid.exits, 0, kScope);
    }
  }
  block.sync();
  return exit;
}

}  // namespace sundog::cuda
