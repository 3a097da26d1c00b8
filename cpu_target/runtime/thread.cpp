#include "sundog/cpu_cuda/thread.h"

#include <chrono>
#include <cstdio>

#include "cpu_target/runtime/block.h"
#include "cpu_target/runtime/grid.h"
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/text.h"
#include "sundog/cpu_cuda/atomics.h"

SUNDOG_OF_BLOCK uint3 threadIdx;
SUNDOG_OF_BLOCK uint3 blockIdx;
SUNDOG_OF_BLOCK dim3 blockDim;
SUNDOG_OF_BLOCK dim3 gridDim;

namespace sundog::cpu_cuda {

SUNDOG_OF_BLOCK Block* running_block;
SUNDOG_OF_BLOCK int iterations_left;

namespace {

// nvcc would refuse such a program, but here the intrinsics are declared for both.
Block& block() {
  if (in_kernel()) return *running_block;
  std::fprintf(stderr, "sundog: %shost code called a function that only kernels may call\n",
               speaker());
  std::abort();
}

}  // namespace

const char* name_of_kernel() { return block().grid().name(); }
void end_turn() { block().yield(0); }

void keep_waiting(unsigned polls) { block().yield(polls); }
void await_host(unsigned polls) { block().yield(polls, /*is_for_host=*/true); }
void await_default_stream() { cuStreamSynchronize(nullptr); }
void reach_end() { block().reach_end(); }
void end_thread() { block().end_thread(); }
void trap() { block().fail(cudaErrorLaunchFailure); }

void fail_assertion(const char* test, const char* file, unsigned line,
                    const char* function) noexcept {
  block().fail(cudaErrorAssert,
               Text("{}:{}: {}: assertion failed: {}", file, line, function, test));
}

bool lacks_native_atomics = false;

void check_atomic(const volatile void* word) {
  const std::optional<Region> region = find_region(const_cast<const void*>(word));
  if (!in_kernel() || !region || region->type != cudaMemoryTypeDevice ||
      region->home == block().grid().device().number())
    return;
  block().fail(cudaErrorLaunchFailure,
               "an atomic on another device's memory would lose updates, as SUNDOG_CPU_LINKS gives "
               "them no native atomics");
}

unsigned sync_block(bool vote, SourceLine where) { return block().sync(vote, where); }

bool is_cooperative() { return block().grid().is_cooperative(); }

void sync_grid(SourceLine where) {
  if (!is_cooperative()) {
    block().fail(cudaErrorLaunchFailure,
                 "it waits for the whole grid; launch it with cudaLaunchCooperativeKernel");
  }
  block().sync(false, where);
  if (rank_in_block() == 0) {
    Grid& grid = block().grid();
    BlockObserver* const watching = block().observer();
    if (watching != nullptr) watching->reach_grid_barrier();
    const std::uint64_t goal = grid.arrive();
    for (unsigned polls = 1; !grid.has_reached(goal); polls++) keep_waiting(polls);
    if (watching != nullptr) watching->leave_grid_barrier();
  }
  block().sync(false, where);
}

std::uint64_t sync_warp(unsigned mask, std::uint64_t value, unsigned operand, LaneResult result) {
  return block().sync_warp(mask, value, operand, result);
}

unsigned converged_lanes(SourceLine where) { return block().converged_lanes(where); }

std::uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace sundog::cpu_cuda
