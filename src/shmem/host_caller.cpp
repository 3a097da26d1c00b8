#include "shmem/host_caller.h"

#include "cuda/cuda.h"

namespace sundog::shmem {
namespace {

using rma::Access;
using rma::Request;

// Reads a variable that only the GPU can address.
struct GpuReader {
  Gpu& gpu;

  std::uint64_t operator()(const void* variable, std::size_t width) const {
    return gpu.fetch({const_cast<void*>(variable), static_cast<std::uint8_t>(width), Access::kLoad},
                     {});
  }
};

}  // namespace

// Null if this thread does the work. Where CUDA is not in use, it stands in for the null stream.
inline Gpu* HostCaller::gpu() const {
  Gpu* gpu = job_->world().gpu();
  if (gpu == nullptr && stream_ && (*stream_ != nullptr || cuda::has_context())) {
    fail(Cause::kUsage,
         "the symmetric heap is not on a GPU, so a stream cannot use it; call cudaSetDevice before "
         "the first nvshmem_malloc, allocate before using a stream, and set SUNDOG_HEAP=host if "
         "host code loads or stores the heap");
  }
  return gpu;
}

// Any PE's constants are read from this one's.
inline HostCaller::Target HostCaller::find(Access access, const void* address, std::size_t bytes,
                                           int pe) const {
  const int slot = job_->slot_map().slot_of(job_->world().cpu(), pe);
  const rma::SegmentView& segment = job_->segment_of(address, bytes, access);
  if (slot != rma::kRemote || segment.stride == 0) return {segment.in(slot, address), {}, pe};
  return {nullptr, segment.remote(address), pe};
}

HostCaller::Target HostCaller::find(Access access, const void* address, const rma::Strides& strides,
                                    std::ptrdiff_t stride, int pe) const {
  Target target = find(access, strides.lowest(address, stride), strides.span(stride), pe);
  if (target.mapped != nullptr) target.mapped -= strides.start(stride);
  target.place.offset -= strides.start(stride);
  return target;
}

inline HostCaller::Target HostCaller::find(const rma::Atomic& atomic, int pe) const {
  const Target target = find(atomic.access, atomic.word, atomic.width, pe);
  rma::check_alignment(job_->world().cpu(), atomic.word, atomic.width);
  const Gpu* gpu = job_->world().gpu();
  if (gpu == nullptr || !gpu->updates_by_owner() || atomic.access != Access::kUpdate ||
      target.mapped == nullptr || pe == job_->world().pe()) {
    return target;
  }
  return {nullptr, job_->heap_view().remote(atomic.word), pe, /*is_for_owner=*/true};
}

Network& HostCaller::network() const { return *job_->world().network(); }

// Null if this thread is to call the network itself.
NetProxy* HostCaller::stream_proxy() const {
  Gpu* gpu = this->gpu();
  return gpu != nullptr && stream_ ? gpu->net_proxy() : nullptr;
}

// On a stream, as with a mapped peer, each transfer is complete before the next work begins.
void HostCaller::transfer_far(Request::Kind kind, const Target& far, const void* own,
                              const rma::Strides& strides, Completion when) const {
  const CallScope scope(
      {.name = call_, .peers = &job_->world().peers(), .bytes = strides.width * strides.count});
  if (NetProxy* net_proxy = stream_proxy()) {
    net_proxy->transfer(kind, far.pe, far.place, own, strides, *stream_);
    return net_proxy->quiet(*stream_);
  }
  kind == Request::kPut ? network().put(far.pe, far.place, own, strides, when)
                        : network().get(far.pe, const_cast<void*>(own), far.place, strides, when);
}

void HostCaller::post_far(const Target& word, const rma::Atomic& atomic) const {
  const CallScope scope({call_});
  if (NetProxy* net_proxy = stream_proxy()) {
    net_proxy->post(word.pe, word.place, atomic, *stream_);
    return net_proxy->quiet(*stream_);
  }
  if (!word.is_for_owner) return network().post(word.pe, word.place, atomic);
  fetch_far(word, atomic);
}

// Copies to a mapped PE go another way than its updates, so each waits for the other.
std::uint64_t HostCaller::fetch_far(const Target& word, const rma::Atomic& atomic) const {
  if (Gpu* gpu = this->gpu(); gpu != nullptr && stream_) {
    gpu->synchronize(*stream_);
  } else if (word.is_for_owner) {
    gpu->quiet();
  }
  return network().fetch(word.pe, word.place, atomic);
}

inline void HostCaller::copy(void* dest, const void* source, std::size_t bytes,
                             Completion when) const {
  Gpu* gpu = this->gpu();
  if (gpu == nullptr) return rma::transfer(job_->world().cpu(), dest, source, bytes);
  gpu->copy(dest, source, bytes, stream_);
  if (!stream_ && when == kOnReturn) gpu->quiet();
}

void HostCaller::copy(void* dest, const void* source, const rma::Strides& strides) const {
  Gpu* gpu = this->gpu();
  if (gpu == nullptr) return rma::transfer_strided(job_->world().cpu(), dest, source, strides);
  gpu->copy(dest, source, strides, stream_);
  if (!stream_) gpu->quiet();
}

// An empty transfer does nothing, and its addresses may be anything. This PE's end of any other may
// be anywhere, but in the heap it must stay within its block.

void HostCaller::put(void* dest, const void* source, std::size_t bytes, int pe,
                     Completion when) const noexcept {
  guarded([&](Job& job) {
    if (bytes == 0) return;
    const Target target = find(Access::kStore, dest, bytes, pe);
    job.check_extent(source, bytes);
    target.mapped != nullptr ? copy(target.mapped, source, bytes, when)
                             : transfer_far(Request::kPut, target, source, {0, 0, bytes, 1}, when);
  });
}

void HostCaller::get(void* dest, const void* source, std::size_t bytes, int pe,
                     Completion when) const noexcept {
  guarded([&](Job& job) {
    if (bytes == 0) return;
    const Target target = find(Access::kLoad, source, bytes, pe);
    job.check_extent(dest, bytes);
    target.mapped != nullptr ? copy(dest, target.mapped, bytes, when)
                             : transfer_far(Request::kGet, target, dest, {0, 0, bytes, 1}, when);
  });
}

void HostCaller::put_strided(void* dest, const void* source, const rma::Strides& strides,
                             int pe) const noexcept {
  guarded([&](Job& job) {
    if (strides.is_empty()) return;
    const Target target = find(Access::kStore, dest, strides, strides.dest, pe);
    job.check_extent(strides.lowest(source, strides.source), strides.span(strides.source));
    target.mapped != nullptr ? copy(target.mapped, source, strides)
                             : transfer_far(Request::kPut, target, source, strides, kOnReturn);
  });
}

void HostCaller::get_strided(void* dest, const void* source, const rma::Strides& strides,
                             int pe) const noexcept {
  guarded([&](Job& job) {
    if (strides.is_empty()) return;
    const Target target = find(Access::kLoad, source, strides, strides.source, pe);
    job.check_extent(strides.lowest(dest, strides.dest), strides.span(strides.dest));
    target.mapped != nullptr ? copy(dest, target.mapped, strides)
                             : transfer_far(Request::kGet, target, dest, strides, kOnReturn);
  });
}

void HostCaller::put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                            std::uint64_t value, int op, int pe, Completion when) const noexcept {
  guarded([&](Job& job) {
    const arch::Cpu& cpu = job.world().cpu();
    rma::Atomic signal = rma::signal_of(cpu, word, value, op);
    const Target target = find(signal, pe);
    if (target.mapped == nullptr && !target.is_for_owner && bytes != 0 &&
        stream_proxy() == nullptr) {
      const CallScope scope({call_});
      job.check_extent(source, bytes);
      return network().put_signal(pe, find(Access::kStore, dest, bytes, pe).place, source, bytes,
                                  target.place, signal, when);
    }
    put(dest, source, bytes, pe, when);
    if (target.mapped == nullptr) return post_far(target, signal);
    signal.word = target.mapped;
    Gpu* gpu = this->gpu();
    gpu != nullptr ? gpu->post(signal, stream_) : rma::release_signal(cpu, signal);
  });
}

void HostCaller::post_slowly(rma::Atomic atomic, int pe) const noexcept {
  with_job([&](Job& job) {
    const Target target = find(atomic, pe);
    if (target.mapped == nullptr) return post_far(target, atomic);
    atomic.word = target.mapped;
    if (Gpu* gpu = this->gpu()) return gpu->post(atomic, stream_);
    rma::perform(job.world().cpu(), atomic);
  });
}

std::uint64_t HostCaller::fetch_slowly(rma::Atomic atomic, int pe) const noexcept {
  return with_job([&](Job& job) {
    const Target target = find(atomic, pe);
    if (target.mapped == nullptr) return fetch_far(target, atomic);
    Gpu* gpu = this->gpu();
    atomic.word = target.mapped;
    return gpu != nullptr ? gpu->fetch(atomic, stream_) : rma::perform(job.world().cpu(), atomic);
  });
}

// On a CPU a release costs next to nothing, so a bare signal has one too.
void HostCaller::signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const noexcept {
  put_signal(nullptr, nullptr, 0, word, value, op, pe, kOnQuiet);
}

std::uint64_t HostCaller::test(const rma::Condition& condition, rma::Quorum quorum,
                               std::size_t* indices) const noexcept {
  return guarded([&](Job& job) {
    const arch::Cpu& cpu = job.world().cpu();
    rma::check_comparison(cpu, condition.comparison);
    if (Gpu* gpu = this->gpu()) return rma::test(cpu, GpuReader{*gpu}, condition, quorum, indices);
    const std::size_t result =
        rma::test(cpu, rma::AcquiringReader{cpu.scope}, condition, quorum, indices);
    if (result == rma::nothing(quorum)) cpu.give_way();
    return result;
  });
}

std::uint64_t HostCaller::wait(const rma::Condition& condition, rma::Quorum quorum,
                               std::size_t* indices) const noexcept {
  return guarded([&](Job& job) -> std::uint64_t {
    const arch::Cpu& cpu = job.world().cpu();
    rma::check_comparison(cpu, condition.comparison);
    const CallScope scope({.name = call_,
                           .peers = &job.world().peers(),
                           .site = site_of_work(),
                           .only_waits_for = arch::kAnyPe});
    Gpu* gpu = this->gpu();
    if (gpu == nullptr)
      return rma::wait(cpu, rma::AcquiringReader{cpu.scope}, condition, quorum, indices);
    if (!stream_) return rma::wait(cpu, GpuReader{*gpu}, condition, quorum, indices);
    timed_on_stream(scope, gpu, stream_, [&] { gpu->hold(condition, *stream_); });
    return 0;
  });
}

// The GPU's work is in order already, as it is all in one stream.
void HostCaller::fence() const noexcept {
  guarded([](Job& /*job*/) { arch::fence_release(arch::Cpu::scope); });
}

// A stream's own work is complete before the next begins, but not what its kernels have requested.
void HostCaller::quiet() const noexcept {
  guarded([&](Job& job) {
    if (Gpu* gpu = this->gpu(); gpu != nullptr && !stream_) gpu->quiet();
    if (job.has_far_peers()) quiet_far();
    arch::fence_full(arch::Cpu::scope);
  });
}

void HostCaller::quiet_far() const {
  const CallScope scope({call_});
  NetProxy* net_proxy = stream_proxy();
  net_proxy != nullptr ? net_proxy->quiet(*stream_) : job_->quiet_network();
}

void HostCaller::collective(int handle, coll::Call call) const noexcept {
  guarded([&](Job& job) {
    const Team& team = job.teams().at(handle);
    CallScope scope(team.next_collective(call_, handle, call, site_of_work()));
    Gpu* gpu = job.world().gpu();
    if (gpu != nullptr && !stream_) {
      gpu->quiet();
      gpu->await_default_stream();
    }
    // After the kernels above, whose requests a barrier must complete too.
    if (!call.moves_data() && job.has_far_peers()) quiet_far();
    if (handle == kWorld) job.place_heap(false);
    coll::check_root(job.world().cpu(), team.view(), call);
    const void* const dest = call.dest.address;
    call.locate(team.gpu() != nullptr ? team.gpu()->view() : team.view(), [&](const void* address,
                                                                              std::size_t bytes) {
      return job.segment_of(address, bytes, address == dest ? Access::kStore : Access::kLoad);
    });

    if (this->gpu() == nullptr) {
      scope.plan = team.run(call);
      return;
    }
    if (!stream_) {
      team.compare(call);
      if (!call.moves_data()) return;
    }
    timed_on_stream(scope, job.world().gpu(), stream_,
                    [&] { scope.plan = team.gpu()->run(call, stream_); });
  });
}

}  // namespace sundog::shmem
