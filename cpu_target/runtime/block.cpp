#include "cpu_target/runtime/block.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "cpu_target/runtime/grid.h"
#include "cpu_target/runtime/text.h"

namespace sundog::cpu_cuda {
namespace {

// Long enough to make a switch's cost small, and short enough for a block's 1,024 turns to take
// milliseconds.
constexpr int kIterationsPerTurn = 2000;

bool operator==(SourceLine a, SourceLine b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

template <class Use>
void for_each_lane(unsigned lanes, Use use) {
  for (; lanes != 0; lanes &= lanes - 1) use(std::countr_zero(lanes));
}

}  // namespace

void Block::run(Grid& grid, BlockObserver* observer) {
  if (!stacks_ || stacks_->bytes_each() != grid.stack_bytes()) stacks_.emplace(grid.stack_bytes());
  grid_ = &grid;
  observer_ = observer;
  if (observer_ != nullptr) observer_->begin_block();
  size_ = live_ = blockDim.x * blockDim.y * blockDim.z;
  started_ = fiber_count_ = queued_ = resumed_ = yields_ = barrier_.arrived = barrier_.ayes = 0;
  least_polls_ = UINT_MAX;
  next_index_ = {};
  bystander_.reset();
  for (unsigned first = 0; first < size_; first += warpSize) {
    Warp& warp = warps_[first / warpSize];
    warp.live = ~0U >> (warpSize - std::min<unsigned>(warpSize, size_ - first));
    warp.meeting = warp.converging = 0;
  }

  iterations_left = kIterationsPerTurn;
  running_block = this;
  running_ = &next_fiber();
  home_.switch_to(running_->context);
  running_block = nullptr;
  for (unsigned i = 0; live_ != 0 && i < fiber_count_; i++) fibers_[i].context.forget();
}

void Block::enter(Context::Arrival arrival) noexcept {
  Context::arrive(arrival);
  running_block->run_threads();
}

void Block::run_threads() {
  Fiber& self = *running_;
  const Call& call = grid_->call();
  while (started_ < size_) {
    uint3 index = next_index_;
    threadIdx = self.index = index;
    self.rank = started_++;
    if (++index.x == blockDim.x) index = {0, index.y + 1, index.z};
    if (index.y == blockDim.y) index = {0, 0, index.z + 1};
    next_index_ = index;
    if (observer_ != nullptr) observer_->begin_thread(self.rank);
    call.run();
    retire();
  }
  leave();
}

// Those who wait for a thread need not any longer once it has ended.
inline void Block::retire() {
  if (observer_ != nullptr) observer_->end_thread();
  Warp& warp = warps_[running_->rank / warpSize];
  warp.live &= ~(1U << running_->rank % warpSize);
  for_each_lane(warp.meeting, [&](int lane) { open_meeting(warp, warp.seats[lane].mask); });
  if (--live_ == barrier_.arrived && live_ != 0) open_barrier();
}

void Block::reach_end() {
  if (!bystander_) bystander_ = running_->index;
}

void Block::end_thread() {
  retire();
  leave();
}

inline Block::Fiber& Block::next_fiber() {
  if (started_ < size_) {
    Fiber& fiber = fibers_[fiber_count_];
    fiber.context = Context(stacks_->take(fiber_count_++), enter);
    return fiber;
  }
  if (resumed_ == queued_) fail_for_deadlock();
  return *ready_[resumed_++ % kMaxBlockThreads];
}

// An overflow has ruined another thread's stack, and who knows what else.
inline void Block::check_stack() const {
  if (stacks_->is_intact(number_of(running_))) return;
  report_overflow();
  std::abort();
}

// Inlined by force, since the CPU mispredicts each return that follows a switch of stacks.
[[gnu::always_inline]] inline void Block::suspend() {
  Fiber& self = *running_;
  check_stack();
  running_ = &next_fiber();
  if (running_ != &self) self.context.switch_to(running_->context);
  threadIdx = self.index;
  if (observer_ != nullptr) observer_->resume_thread(self.rank);
}

void Block::leave() {
  check_stack();
  if (live_ == 0) Context::leave_for(home_);
  running_ = &next_fiber();
  Context::leave_for(running_->context);
}

// `polls` is 0 for a thread that may well be working.
void Block::yield(unsigned polls, bool is_for_host) {
  awaits_host_ |= is_for_host;
  iterations_left = kIterationsPerTurn;
  make_ready(running_);
  least_polls_ = std::min(least_polls_, polls);
  if (started_ == size_ && ++yields_ >= queued_ - resumed_) end_round();
  suspend();
}

void Block::end_round() {
  if (grid_->has_failed()) Context::leave_for(home_);
  if (!std::exchange(awaits_host_, false)) grid_->consider_stall();
  // A block that may be working keeps its core, unless its grid has already been seen to stall.
  if (least_polls_ != 0 || grid_->is_crowded()) rest(least_polls_, grid_->device().residents());
  yields_ = 0;
  least_polls_ = UINT_MAX;
}

unsigned Block::sync(bool vote, SourceLine where) {
  if (barrier_.arrived == 0) barrier_.where = where;
  if (barrier_.where != where) fail_for_other_barrier(where);
  barrier_.ayes += vote ? 1 : 0;
  barrier_.fibers[barrier_.arrived++] = running_;
  if (barrier_.arrived == live_) open_barrier();
  suspend();
  return running_->result;
}

void Block::open_barrier() {
  if (bystander_) report_bystander();
  if (observer_ != nullptr) observer_->open_barrier();
  for (Fiber* fiber : std::span(barrier_.fibers).first(barrier_.arrived)) {
    fiber->result = barrier_.ayes;
    make_ready(fiber);
  }
  barrier_.arrived = barrier_.ayes = 0;
}

std::uint64_t Block::sync_warp(unsigned mask, std::uint64_t value, unsigned operand,
                               LaneResult result) {
  Warp& warp = warps_[running_->rank / warpSize];
  const unsigned lane = running_->rank % warpSize;
  if ((mask >> lane & 1) == 0) fail_for_mask(mask);
  warp.seats[lane] = {running_, mask, result};
  warp.lanes.values[lane] = value;
  warp.lanes.operands[lane] = operand;
  warp.meeting |= 1U << lane;
  open_meeting(warp, mask);
  suspend();
  return running_->result;
}

// All results are worked out here, since the first lane to go on may bring its next value at once.
void Block::open_meeting(Warp& warp, unsigned mask) {
  const unsigned present = mask & warp.live;
  bool is_complete = (warp.meeting & present) == present;
  if (!is_complete) return;
  for_each_lane(present,
                [&](int lane) { is_complete &= (warp.seats[lane].mask & warp.live) == present; });
  if (!is_complete) return;  // some are still at a meeting of other lanes
  warp.lanes.present = present;
  warp.meeting &= ~present;
  if (observer_ != nullptr) observer_->open_meeting((&warp - warps_.data()) * warpSize, present);
  for_each_lane(present, [&](int lane) {
    const Seat& seat = warp.seats[lane];
    if (seat.result != nullptr) seat.fiber->result = seat.result(warp.lanes, lane);
    make_ready(seat.fiber);
  });
}

// By the time that the first lane has its turn again, every other has had one. It answers for all.
unsigned Block::converged_lanes(SourceLine where) {
  Warp& warp = warps_[running_->rank / warpSize];
  const unsigned me = running_->rank % warpSize;
  warp.seats[me] = {running_, 0, nullptr, where};
  warp.converging |= 1U << me;
  make_ready(running_);
  suspend();
  if ((warp.converging >> me & 1) != 0) {
    unsigned together = 0;
    for_each_lane(warp.converging,
                  [&](int lane) { together |= warp.seats[lane].where == where ? 1U << lane : 0; });
    for_each_lane(together, [&](int lane) { warp.seats[lane].fiber->result = together; });
    warp.converging &= ~together;
  }
  return running_->result;
}

void Block::fail(cudaError_t code, std::string_view reason) {
  if (grid_->fail(code) && !reason.empty()) report(reason, running_->index);
  Context::leave_for(home_);
}

void Block::report(std::string_view text, uint3 thread) const {
  const Text line("sundog: {}kernel {}, block ({}, {}, {}), thread ({}, {}, {}): {}\n", speaker(),
                  grid_->name(), blockIdx.x, blockIdx.y, blockIdx.z, thread.x, thread.y, thread.z,
                  text);
  const std::string_view bytes = line;
  std::ignore = write(STDERR_FILENO, bytes.data(), bytes.size());
}

void Block::report_overflow() const {
  report(
      "its stack overflowed; use less recursion or smaller local arrays, or raise "
      "cudaLimitStackSize with cudaDeviceSetLimit",
      running_->index);
}

void Block::explain_crash(const void* address) const {
  if (stacks_->lies_under(number_of(running_), address)) return report_overflow();
  if (address == nullptr) {
    return report(
        "it used a null pointer, or called a function that has no device code; one in another "
        "file needs -rdc=true",
        running_->index);
  }
  report(Text("it used the bad address {}; build with -g -fsanitize=address to see where", address),
         running_->index);
}

// A GPU lets this pass, so the kernel goes on.
void Block::report_bystander() {
  if (grid_->is_first_warning()) {
    report(Text("warning: it ended without reaching the barrier at {}:{}, where {} of the block's "
                "{} threads wait; let every thread reach it",
                barrier_.where.file, barrier_.where.line, barrier_.arrived, size_),
           *bystander_);
  }
  bystander_.reset();
}

void Block::fail_for_other_barrier(SourceLine where) {
  const uint3 first = barrier_.fibers[0]->index;
  fail(cudaErrorLaunchFailure,
       Text("it reached the barrier at {}:{}, but thread ({}, {}, {}) waits at the one at {}:{}; "
            "let all threads of a block reach the same barrier",
            where.file, where.line, first.x, first.y, first.z, barrier_.where.file,
            barrier_.where.line));
}

void Block::fail_for_mask(unsigned mask) {
  fail(cudaErrorLaunchFailure,
       Text("lane {} is not in its own mask {:#010x}; name every lane that makes the call",
            running_->rank % warpSize, mask));
}

// The block's barrier opens once all live threads are there, so some thread is at a warp's.
void Block::fail_for_deadlock() {
  const Warp& warp = *std::ranges::find_if(warps_, [](const Warp& w) { return w.meeting != 0; });
  const Seat& seat = warp.seats[std::countr_zero(warp.meeting)];
  running_ = seat.fiber;
  const Text elsewhere = barrier_.arrived == 0 ? Text("with another mask")
                                               : Text("at the barrier at {}:{}",
                                                      barrier_.where.file, barrier_.where.line);
  fail(cudaErrorLaunchFailure,
       Text("it waits for the lanes {:#010x} of its warp, but some of them wait {}; let all lanes "
            "of a mask make the same call",
            seat.mask, std::string_view(elsewhere)));
}

}  // namespace sundog::cpu_cuda
