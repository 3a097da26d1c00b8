// The CUDA driver behind the interfaces of core/gpu.h.
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "cuda/cuda.h"
#include "cuda/cuda_team.h"
#include "cuda/gpu_memory.h"
#include "cuda/halo_launcher.h"
#include "cuda/proxy/net_proxy.h"
#include "cuda/sizing.h"
#include "cuda/stream_clock.h"
#include "cuda/window_mapping.h"
#include "monitor/tracer.h"

namespace sundog::cuda {
namespace {

constexpr std::chrono::milliseconds kDefaultStreamPatience(50);

class CudaGpu final : public Gpu {
 public:
  CudaGpu(World& world, Context context, HeapPlace heap)
      : device_(world, context, /*may_trap=*/heap != HeapPlace::kNone),
        updates_by_owner_((heap == HeapPlace::kGpu && !device_.placement().has_atomics) ||
                          (heap == HeapPlace::kHost && !device_.placement().has_host_atomics)),
        gpu_memory_(device_),
        mapped_memory_(device_),
        pool_(device_) {
    const ContextScope scope(device_.context());
    if (device_.domains().spans() || updates_by_owner_) net_proxy_.emplace(device_, *this);
    // A stamp behind a call that waits could hold up the queue that a peer in this context needs.
    if (is_tracing && !device_.placement().shares_context) clock_.emplace(device_);
  }

  Memory& gpu_memory() override { return gpu_memory_; }
  GpuBuffer allocate(std::size_t bytes) override {
    return cuda::allocate(device_.context(), bytes);
  }
  Memory& mapped_memory() override { return mapped_memory_; }

  std::unique_ptr<Segment> map_window(Team& team, void* buffer, std::size_t bytes) override {
    return cuda::map_window(device_, team, buffer, bytes);
  }

  std::unique_ptr<GpuTeam> adopt(Team& team) override {
    const ContextScope scope(device_.context());
    // The world's team comes first.
    if (team.is_world() && device_.placement().is_shared && device_.placement().has_atomics) {
      stream_waits_ = &owned_stream_waits_.emplace(device_, team.p2p_team());
    }
    return std::make_unique<CudaTeam>(device_, pool_, stream_waits_, net_proxy(), team);
  }

  std::unique_ptr<StreamOrder> make_stream_order(bool orders_graphs) override {
    return device_.make_stream_order(orders_graphs);
  }

  // Only a kernel can release a stream, and a neighbour on the network runs none here.
  std::unique_ptr<halo::Launcher> make_halo_launcher(std::size_t bytes,
                                                     bool maps_all_neighbours) override {
    return cuda::make_halo_launcher(device_, stream_waits_,
                                    stream_waits_ != nullptr && maps_all_neighbours &&
                                        should_wait_in_stream(device_.placement(), bytes));
  }

  const Domains& domains() const override { return device_.domains(); }
  bool updates_by_owner() const override { return updates_by_owner_; }
  CudaNetProxy* net_proxy() override { return net_proxy_ ? &*net_proxy_ : nullptr; }
  bool has_peer_atomics() const override { return device_.placement().has_atomics; }

  int device() const override { return device_.ordinal(); }
  int sharers() const override {
    const int shown = attribute_of(device(), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return arch::divide_up(device_.placement().sharers * shown,
                           device_.physical().identity().multiprocessors);
  }
  int spare_multiprocessors() const override {
    const int for_proxy = net_proxy_ ? 1 : 0;  // which carries out peers' atomics with a kernel
    return device_.physical().identity().multiprocessors -
           static_cast<int>(device_.placement().multiprocessors) + for_proxy;
  }
  std::optional<int> room_beside_peers() const override {
    const Placement& placement = device_.placement();
    if (placement.sharers == 1 || placement.time_sliced || placement.is_partitioned ||
        is_cpu_target())
      return std::nullopt;
    return placement.multiprocessors / placement.sharers;
  }
  arch::Scope scope() const override { return device_.scope(); }
  arch::DeviceStatus* device_status() const override { return device_.status_on_gpu(); }

  bool reaches_pageable_memory() const override {
    return device_.physical().identity().reaches_pageable_memory;
  }

  bool is_cuda_memory(const void* address) const override {
    const ContextScope scope(device_.context());
    return memory_type_of(address).has_value();
  }

  void copy(void* dest, const void* source, std::size_t bytes, Stream stream) override {
    if (bytes == 0 || dest == source) return;
    const ContextScope scope(device_.context());
    check(driver().cuMemcpyAsync(device_pointer(dest), device_pointer(source), bytes, pick(stream)),
          "copy to or from the GPU");
    count_queued(stream);
  }

  void copy(void* dest, const void* source, const rma::Strides& strides, Stream stream) override {
    if (strides.count == 1) return copy(dest, source, strides.width, stream);
    const auto width = static_cast<std::ptrdiff_t>(strides.width);
    if (strides.dest < width || strides.source < width) {
      fail(Cause::kArgument,
           "a stride is under 1, which a copy on the GPU cannot do; pass 1 or more");
    }
    CUDA_MEMCPY2D plan{};
    plan.srcMemoryType = plan.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    plan.srcDevice = device_pointer(source);
    plan.srcPitch = strides.source;
    plan.dstDevice = device_pointer(dest);
    plan.dstPitch = strides.dest;
    plan.WidthInBytes = strides.width;
    plan.Height = strides.count;
    const ContextScope scope(device_.context());
    check(driver().cuMemcpy2DAsync(&plan, pick(stream)), "copy to or from the GPU with strides");
    count_queued(stream);
  }

  // Either way it follows all earlier work of its stream, so it also releases.
  void post(const rma::Atomic& atomic, Stream stream) override {
    const ContextScope scope(device_.context());
    if (atomic.access == rma::Access::kStore && atomic.width >= 4) {
      store(atomic, pick(stream));
    } else {
      device_.launch_atomic(atomic, pick(stream), nullptr);
    }
    count_queued(stream);
  }

  std::uint64_t fetch(const rma::Atomic& atomic, Stream stream) override {
    const ContextScope scope(device_.context());
    std::uint64_t old = 0;
    if (atomic.access == rma::Access::kLoad && stream) {
      // The user's stream may wait for long, so it must not hold the shared word meanwhile.
      copy(&old, atomic.word, atomic.width, stream);
      device_.complete(pick(stream));
      return old;
    }
    const std::lock_guard lock(result_mutex_);
    if (atomic.access == rma::Access::kLoad) {
      // A copy needs no multiprocessor, so it works while a kernel that fills the GPU waits for us.
      copy(device_.result(), atomic.word, atomic.width, stream);
    } else {
      device_.launch_atomic(atomic, pick(stream), device_.status_page().on_gpu(device_.result()));
    }
    device_.complete(pick(stream));
    std::memcpy(&old, device_.result(), atomic.width);
    return old;
  }

  void hold(const rma::Condition& condition, void* stream, int pe) override {
    const ContextScope scope(device_.context());
    Device::launch(device_.kernels().wait, {.threads = 1}, pick(stream),
                   WaitLaunch{device_.system_scope_context(), condition, pe});
  }

  void stamp(std::int64_t& time, void* stream) override {
    const ContextScope scope(device_.context());
    if (clock_ && !capture_of(pick(stream))) clock_->stamp(time, pick(stream));
  }

  void collect_stamps() override {
    if (clock_) clock_->collect();
  }

  void synchronize(void* stream) override {
    const ContextScope scope(device_.context());
    device_.complete(pick(stream));
  }

  // Even an idle stream takes microseconds to say so.
  void quiet() override {
    const std::uint64_t queued = queued_;
    if (completed_ >= queued && !report()) return;
    const ContextScope scope(device_.context());
    device_.stream().synchronize();
    completed_ = queued;  // another thread's larger count may be lost, which costs only time
  }

  // The wait is bounded, since a kernel there may itself be waiting for what follows this call.
  void await_default_stream() override {
    const ContextScope scope(device_.context());
    // This fails while a blocking stream is being captured, and a query would spoil that capture.
    CUstreamCaptureStatus capture{};
    if (driver().get_capture_info(CU_STREAM_LEGACY, &capture, nullptr, nullptr, nullptr, nullptr) !=
        CUDA_SUCCESS)
      return;
    const auto start = std::chrono::steady_clock::now();
    CUresult state{};
    while ((state = driver().cuStreamQuery(CU_STREAM_LEGACY)) == CUDA_ERROR_NOT_READY) {
      if (default_stream_is_stuck_) return;
      default_stream_is_stuck_ = std::chrono::steady_clock::now() - start > kDefaultStreamPatience;
    }
    default_stream_is_stuck_ = false;
    if (state != CUDA_SUCCESS) device_.stream().synchronize();  // which names a kernel's failure
  }

  void drain() override {
    if (!is_alive()) return;
    const ContextScope scope(device_.context());
    check(driver().cuCtxSynchronize(), "complete the program's work on the GPU");
  }

  bool is_alive() const override {
    const ContextScope scope(device_.context());
    return device_.physical().is_alive();
  }

  bool is_shared() const override { return device_.physical().is_shared(); }

  std::optional<Report> report() const override {
    const arch::DeviceStatus& raised = *device_.device_status();
    if (arch::load_acquire(&raised.state, arch::Scope::kSystem) != arch::DeviceStatus::kRaised)
      return {};
    return Report{raised.fault, raised.call};
  }

  std::vector<Waiting> take_waits() override {
    std::vector<Waiting> waits = device_.status_page().take_waits();
    if (StreamWaits* streams = stream_waits_) streams->sample(waits);
    return waits;
  }

  std::function<bool()> track_queued_work() override {
    const ContextScope scope(device_.context());
    CUevent made = nullptr;
    if (driver().cuCtxRecordEvent != nullptr && !uses_another_gpu()) {
      driver().cuEventCreate(&made, CU_EVENT_DISABLE_TIMING);
    }
    if (made == nullptr) return [] { return false; };
    const std::shared_ptr<CUevent_st> event(made, driver().cuEventDestroy);
    const bool is_recorded = driver().cuCtxRecordEvent(device_.context(), made) == CUDA_SUCCESS;
    return [=] { return is_recorded && driver().cuEventQuery(event.get()) == CUDA_SUCCESS; };
  }

  void stop_holding_streams(bool may_block_peers) noexcept override {
    if (StreamWaits* streams = stream_waits_) streams->release_all(may_block_peers);
  }

  void abort() noexcept override {
    arch::store_release(&device_.device_status()->abort, 1U, arch::Scope::kSystem);
    stop_holding_streams(/*may_block_peers=*/false);
  }

 private:
  // Work there could end a wait as well, and cannot be tracked from here.
  bool uses_another_gpu() const {
    for (int other = 0; other < count_gpus(); other++) {
      unsigned flags = 0;
      int is_active = 0;
      driver().cuDevicePrimaryCtxGetState(other, &flags, &is_active);
      if (other != device() && is_active != 0) return true;
    }
    return false;
  }

  CUstream pick(Stream stream) const {
    return stream ? static_cast<CUstream>(*stream) : device_.stream().get();
  }

  // Only once the work is queued, or another thread's quiet could count it without waiting for it.
  void count_queued(Stream stream) {
    if (!stream) queued_++;
  }

  // Unlike a kernel this needs no multiprocessor, so it reaches a kernel that fills the GPU.
  void store(const rma::Atomic& atomic, CUstream stream) const {
    CUstreamBatchMemOpParams step{};
    step.writeValue.operation =
        atomic.width == 8 ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32;
    step.writeValue.address = device_pointer(atomic.word);
    step.writeValue.value64 = atomic.value;
    check(driver().cuStreamBatchMemOp(stream, 1, &step, 0), "store to the GPU");
  }

  Device device_;
  const bool updates_by_owner_;
  GpuMemory gpu_memory_;
  MappedMemory mapped_memory_;
  ScratchPool pool_;
  std::optional<StreamWaits> owned_stream_waits_;
  std::atomic<StreamWaits*> stream_waits_ = nullptr;  // for the watchdog's thread
  std::mutex result_mutex_;
  std::atomic<std::uint64_t> queued_ = 0;  // on the library's own stream
  std::atomic<std::uint64_t> completed_ = 0;
  std::atomic<bool> default_stream_is_stuck_ = false;
  std::optional<StreamClock> clock_;
  std::optional<CudaNetProxy> net_proxy_;
};

}  // namespace

std::unique_ptr<Gpu> make_gpu(World& world, Context context, HeapPlace heap) {
  return std::make_unique<CudaGpu>(world, context, heap);
}

}  // namespace sundog::cuda
