#include "cpu_target/runtime/grid.h"

#include <algorithm>

#include "cpu_target/runtime/block.h"
#include "cpu_target/runtime/crash.h"
#include "cpu_target/runtime/failure.h"
#include "cpu_target/runtime/workers.h"

namespace sundog::cpu_cuda {
namespace {

// Fewer are done before another core would have woken.
constexpr std::uint64_t kThreadsWorthACore = 8192;

// A long computation looks just like a wait. Growing patience keeps it from taking many threads.
constexpr std::uint64_t kNanosecondsOfPatiencePerResident = 100'000;

// The C library's printf, and a sanitizer's report, need far more than a GPU's threads have.
constexpr std::size_t kLeastStackBytes = 256 << 10;
constexpr std::size_t kStackInflation = 4;

// What an OS thread needs in order to run blocks.
struct Residence {
  alignas(1024) std::array<char, kMaxSharedBytes> shared_memory;
  Block block;
  CrashWatch watch;

  // A sanitizer then catches accesses past what the launch asked for.
  void allow_shared(std::size_t bytes) {
    if (!is_sanitized()) return;
    __asan_poison_memory_region(shared_memory.data(), shared_memory.size());
    __asan_unpoison_memory_region(shared_memory.data(), bytes);
  }
};

Residence& residence() {
  thread_local const auto own = std::make_unique_for_overwrite<Residence>();
  return *own;
}

}  // namespace

char* dynamic_shared_memory() { return residence().shared_memory.data(); }

Grid::Grid(std::shared_ptr<const Call> call, const Shape& shape)
    : call_(std::move(call)),
      shape_(shape),
      blocks_(volume(shape_.grid)),
      block_threads_(volume(shape_.block)),
      stack_bytes_(
          std::max(kLeastStackBytes, kStackInflation * call_->device.limit(cudaLimitStackSize))) {}

void Grid::run() {
  if (observer() != nullptr) observer_ = observer()->begin_kernel();
  const std::uint64_t worthwhile = blocks_ / (kThreadsWorthACore / block_threads_);
  const std::uint64_t wanted =
      is_cooperative() ? blocks_ : std::min<std::uint64_t>(worthwhile, core_count());
  for (std::uint64_t i = 1; i < wanted; i++) recruit();
  run_blocks(/*may_retire=*/false);
  // A helper that comes later than this finds no block left.
  std::unique_lock lock(mutex_);
  helper_left_.wait(lock, [&] { return helpers_at_work_ == 0; });
  observer_.reset();
}

void Grid::recruit() {
  if (!call_->device.admit(block_threads_, is_cooperative())) return;
  try {
    residents_++;
    start_worker([self = shared_from_this()] { self->help(); });
  } catch (const std::exception&) {
    call_->device.dismiss(block_threads_);
    fail(cudaErrorLaunchOutOfResources);
  }
}

void Grid::help() {
  std::unique_lock lock(mutex_);
  helpers_at_work_++;
  lock.unlock();
  run_blocks(/*may_retire=*/!is_cooperative());
  residents_--;
  call_->device.dismiss(block_threads_);
  lock.lock();
  if (--helpers_at_work_ == 0) helper_left_.notify_one();
}

void Grid::run_blocks(bool may_retire) try {
  Residence& own = residence();
  own.allow_shared(shape_.shared_bytes);
  const dim3 grid = gridDim = shape_.grid;
  blockDim = shape_.block;
  std::unique_ptr<BlockObserver> watching;
  do {
    const std::uint64_t index = next_block_++;
    if (index >= blocks_ || has_failed()) return;
    const std::uint64_t row = index / grid.x;
    blockIdx = make_uint3(index % grid.x, row % grid.y, row / grid.y);
    if (!watching && observer_) watching = observer_->reside(block_threads_);
    own.block.run(*this, watching.get());
  } while (!may_retire || !is_crowded());
} catch (...) {
  fail(code_of_current_exception());
}

void Grid::consider_stall() {
  const std::uint64_t next = next_block_;
  if (next >= blocks_) return;
  const std::lock_guard lock(mutex_);
  const std::uint64_t now = nanoseconds();
  if (next != std::exchange(stalled_at_block_, next)) stalled_since_ = now;
  const unsigned residents = residents_;
  const bool is_stalled = now > stalled_since_ + residents * kNanosecondsOfPatiencePerResident;
  if (residents >= core_count() && !is_stalled) return;
  stalled_since_ = now;
  // By a fraction, so that a thousand blocks that wait for each other start within seconds.
  for (std::uint64_t i = 0; i <= residents / 16 && next + i < blocks_; i++) recruit();
}

}  // namespace sundog::cpu_cuda
