// What the CPU target tells the race checker. Neither links the other: a program may have either.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace sundog {

// The blocks that one OS thread runs for one kernel. Threads go by their rank in the block.
class BlockObserver {
 public:
  virtual ~BlockObserver() = default;

  virtual void begin_block() = 0;
  virtual void begin_thread(unsigned rank) = 0;
  virtual void resume_thread(unsigned rank) = 0;
  virtual void end_thread() = 0;
  virtual void open_barrier() = 0;
  virtual void open_meeting(unsigned first_rank, unsigned lanes) = 0;
  // For the thread that stands for its block at a barrier of the grid.
  virtual void reach_grid_barrier() = 0;
  virtual void leave_grid_barrier() = 0;
};

// One run of a kernel. It ends, on the thread that began it, after its blocks have.
class KernelObserver {
 public:
  virtual ~KernelObserver() = default;
  virtual std::unique_ptr<BlockObserver> reside(unsigned block_threads) = 0;
};

class CudaObserver {
 public:
  using Work = std::function<void()>;
  // The observer's record of a place in a stream.
  struct Step;
  using Mark = std::shared_ptr<Step>;

  // The work that this thread submits next is a kernel that was compiled with --check.
  virtual void expect_checked_kernel() = 0;

  // Makes work remember who submitted it, which a graph's replay would not tell.
  virtual Work attribute(Work work) = 0;

  // Blocking streams and the default one follow each other's earlier work. Of that, `after` need
  // not have what the blocking ones have finished.
  struct Position {
    int device;
    bool is_default;
    bool is_blocking;
    std::vector<Mark> after;
  };
  // Returns the place after `work`, which is replaced unless it is empty.
  virtual Mark queue(const Position& place, Work& work) = 0;

  // The calling thread has seen a place reached, or all of a device's work done.
  virtual void await(const Mark& mark) = 0;
  virtual void await_device(int device) = 0;

  // For the work that is running.
  virtual std::unique_ptr<KernelObserver> begin_kernel() = 0;
  virtual void touch(const void* address, std::size_t bytes, bool writes) = 0;
  virtual void use_flag(const Work& write_or_wait) = 0;

 protected:
  ~CudaObserver() = default;
};

}  // namespace sundog

extern "C" {
// The checker's.
[[gnu::weak]] sundog::CudaObserver* sundog_check_cuda_observer();
// The CPU target's. Both return a CUDA error.
[[gnu::weak]] int sundog_cpu_cuda_queue(void* stream, const sundog::CudaObserver::Work& work);
[[gnu::weak]] int sundog_cpu_cuda_await(void* stream);
}
