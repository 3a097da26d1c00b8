#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "cpu_target/runtime/call.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/observer.h"
#include "sundog/cpu_cuda/launch.h"

namespace sundog::cpu_cuda {

// One run of a kernel. Each resident block has an OS thread, which takes the next block when its
// own ends. There are as many as cores, and more only when blocks seem to wait for later ones.
class Grid : public std::enable_shared_from_this<Grid> {
 public:
  Grid(std::shared_ptr<const Call> call, const Shape& shape);

  // Returns once every block has ended.
  void run();

  const char* name() const { return call_->kernel.traits.name; }
  const Device& device() const { return call_->device; }
  const Call& call() const { return *call_; }
  bool is_cooperative() const { return shape_.is_cooperative; }
  std::size_t stack_bytes() const { return stack_bytes_; }

  // For a block that is taking long.
  void consider_stall();
  bool is_crowded() const { return residents_ > core_count(); }

  // The barrier of all blocks. Arrivals only add up, so it needs no reset.
  std::uint64_t arrive() { return (arrivals_++ / blocks_ + 1) * blocks_; }
  bool has_reached(std::uint64_t goal) const { return arrivals_ >= goal; }

  // Says whether this is the device's first failure.
  bool fail(cudaError_t code) const { return call_->device.fail(code); }
  bool has_failed() const { return call_->device.has_failed(); }
  bool is_first_warning() const { return !call_->kernel.has_warned.exchange(true); }

 private:
  void recruit();
  void help();
  void run_blocks(bool may_retire);

  const std::shared_ptr<const Call> call_;
  const Shape shape_;
  const std::uint64_t blocks_;
  const unsigned block_threads_;
  const std::size_t stack_bytes_;
  std::atomic<std::uint64_t> next_block_ = 0;
  std::atomic<std::uint64_t> arrivals_ = 0;
  std::atomic<unsigned> residents_ = 1;
  std::unique_ptr<KernelObserver> observer_;

  std::mutex mutex_;
  std::condition_variable helper_left_;
  unsigned helpers_at_work_ = 0;
  std::uint64_t stalled_at_block_ = 0;
  std::uint64_t stalled_since_ = 0;
};

}  // namespace sundog::cpu_cuda
