#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "cpu_target/runtime/context.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/observer.h"
#include "cpu_target/runtime/stacks.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {

class Grid;

// Runs blocks, one after another, on the OS thread that owns it.
//
// A fiber runs CUDA threads one by one until one of them must wait, and only then does the next
// thread get a fiber of its own. So a kernel that never waits costs a call for each thread. Turns
// go first to threads that have not started, then to the others in the order that they became
// ready. thread.h says what the calls of a running thread do.
class Block {
 public:
  // Runs the block whose index is in blockIdx. Throws if there is no room for its stacks.
  void run(Grid& grid, BlockObserver* observer);

  void yield(unsigned polls, bool is_for_host = false);
  unsigned sync(bool vote, SourceLine where);
  std::uint64_t sync_warp(unsigned mask, std::uint64_t value, unsigned operand, LaneResult result);
  unsigned converged_lanes(SourceLine where);
  void reach_end();
  [[noreturn]] void end_thread();

  // Ends the kernel, and leaves its device with `code`. A `reason` is reported.
  [[noreturn]] void fail(cudaError_t code, std::string_view reason = {});

  // Says what a bad access to `address` means. A signal handler may call this.
  void explain_crash(const void* address) const;

  Grid& grid() const { return *grid_; }
  BlockObserver* observer() const { return observer_; }

 private:
  static constexpr unsigned kWarps = kMaxBlockThreads / warpSize;

  struct Fiber {
    Context context;
    uint3 index;  // of the CUDA thread that it runs, as is the rank
    unsigned rank;
    std::uint64_t result;
  };

  // What a lane waits for, in sync_warp or converged_lanes.
  struct Seat {
    Fiber* fiber;
    unsigned mask;
    LaneResult result;
    SourceLine where{};
  };

  struct Warp {
    unsigned live;
    unsigned meeting;
    unsigned converging;
    Lanes lanes;
    std::array<Seat, warpSize> seats;
  };

  struct Barrier {
    unsigned arrived = 0;
    unsigned ayes = 0;
    SourceLine where{};
    std::array<Fiber*, kMaxBlockThreads> fibers;
  };

  static void enter(Context::Arrival arrival) noexcept;
  [[noreturn]] void run_threads();
  void retire();

  void make_ready(Fiber* fiber) { ready_[queued_++ % kMaxBlockThreads] = fiber; }
  Fiber& next_fiber();
  void check_stack() const;
  void suspend();
  [[noreturn]] void leave();
  void end_round();

  void open_barrier();
  void open_meeting(Warp& warp, unsigned mask);

  unsigned number_of(const Fiber* fiber) const { return fiber - fibers_.data(); }

  // Out of line, or their messages would take room on every thread's stack.
  [[gnu::noinline]] void report(std::string_view text, uint3 thread) const;
  [[gnu::noinline]] void report_overflow() const;
  [[gnu::noinline]] void report_bystander();
  [[noreturn, gnu::noinline]] void fail_for_other_barrier(SourceLine where);
  [[noreturn, gnu::noinline]] void fail_for_mask(unsigned mask);
  [[noreturn, gnu::noinline]] void fail_for_deadlock();

  Grid* grid_ = nullptr;
  BlockObserver* observer_ = nullptr;
  Context home_;
  std::optional<Stacks> stacks_;

  unsigned size_ = 0;
  unsigned started_ = 0;
  unsigned live_ = 0;
  uint3 next_index_{};
  std::optional<uint3> bystander_;  // the first thread to run off the kernel's end

  Fiber* running_ = nullptr;
  unsigned fiber_count_ = 0;
  unsigned queued_ = 0;  // these two count ready_'s entries and exits
  unsigned resumed_ = 0;

  // A round ends when every thread that can run has yielded.
  unsigned yields_ = 0;
  unsigned least_polls_ = 0;
  bool awaits_host_ = false;

  Barrier barrier_;
  std::array<Fiber*, kMaxBlockThreads> ready_;
  std::array<Fiber, kMaxBlockThreads> fibers_;
  std::array<Warp, kWarps> warps_;
};

}  // namespace sundog::cpu_cuda
