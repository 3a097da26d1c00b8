// One world's use of a PhysicalGpu: its placement, its status page, and how it launches kernels.
#pragma once

#include <memory>

#include "cuda/launch.h"
#include "cuda/placement.h"
#include "cuda/status_page.h"

namespace sundog::cuda {

class Device {
 public:
  // Collective.
  Device(World& world, CUcontext context, bool may_trap);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  World& world() const { return world_; }
  CUdevice ordinal() const { return physical_->ordinal(); }
  CUcontext context() const { return context_; }
  const Placement& placement() const { return placement_; }
  // Whose GPU memory this PE can map.
  const Domains& domains() const {
    return placement_.domains ? *placement_.domains : world_.domains();
  }
  PhysicalGpu& physical() const { return *physical_; }
  const Kernels& kernels() const { return physical_->kernels(); }
  StatusPage& status_page() const { return *status_page_; }
  arch::DeviceStatus* device_status() const { return &status_page_->page().device_status; }
  arch::DeviceStatus* status_on_gpu() const { return status_page_->on_gpu(device_status()); }
  arch::Scope scope() const {
    return placement_.one_gpu ? arch::Scope::kGpu : arch::Scope::kSystem;
  }
  // For a kernel that serves the calling thread's call.
  KernelContext kernel_context() const { return context_with(scope()); }
  // For one on a word, which may be in host memory. A launch costs far more than the wider scope.
  KernelContext system_scope_context() const { return context_with(arch::Scope::kSystem); }

  // For work that waits for no peer.
  const OwnStream& stream() const { return *stream_; }

  // A word of host memory that a kernel can write.
  std::uint64_t* result() const { return &status_page_->page().result; }

  struct Grid {
    unsigned blocks = 1;
    unsigned threads = kThreadsPerBlock;
  };

  // An overlapping kernel starts once the blocks of the one before it have ended. That saves the
  // flush between the two, a microsecond for which all the processes on a GPU take turns.
  enum class Start : std::uint8_t { kInTurn, kOverlapping };
  // In a graph an overlap would be an edge of a kind that older drivers and tools refuse.
  Start start_on(CUstream stream) const {
    return may_overlap_ && !capture_of(stream) ? Start::kOverlapping : Start::kInTurn;
  }

  template <class Argument>
  static void launch(CUfunction kernel, Grid grid, CUstream stream, Argument argument,
                     Start start = Start::kInTurn) {
    launch_by_address(kernel, grid, stream, &argument, start);
  }
  // The same, but overlapping where it may.
  template <class Argument>
  void enqueue(CUfunction kernel, Grid grid, CUstream stream, Argument argument) const {
    launch_by_address(kernel, grid, stream, &argument, start_on(stream));
  }

  // If `result` is not null, the old value goes there.
  void launch_atomic(const rma::Atomic& atomic, CUstream stream, std::uint64_t* result) const {
    launch(kernels().atomic, {.threads = 1}, stream,
           AtomicLaunch{system_scope_context(), atomic, result});
  }

  // As Gpu's.
  std::unique_ptr<StreamOrder> make_stream_order(bool orders_graphs) const;

  // Completes work that may have waited for a peer. Throws if an abort cut it short.
  void complete(CUstream stream) const;

 private:
  KernelContext context_with(arch::Scope scope) const {
    const auto [name, launch] = status_page_->note_launch();
    return {status_on_gpu(), status_page_->on_gpu(name), device_status()->has_given_up, scope,
            launch};
  }
  static void launch_by_address(CUfunction kernel, Grid grid, CUstream stream, void* argument,
                                Start start);

  World& world_;
  CUcontext context_ = nullptr;
  PhysicalGpu* physical_ = nullptr;
  Placement placement_;
  bool may_overlap_ = false;
  std::unique_ptr<StatusPage> status_page_;
  GpuBuffer has_given_up_;
  std::unique_ptr<OwnStream> stream_;
};

}  // namespace sundog::cuda
