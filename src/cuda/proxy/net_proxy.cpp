#include "cuda/proxy/net_proxy.h"

#include <cstring>

#include "base/log.h"
#include "cuda/cuda.h"

namespace sundog::cuda {
namespace {

constexpr std::size_t kBounceBytes = 1 << 20;

}  // namespace

// The use of the bounce buffer and the stream. The network calls on any thread, at any time, so
// this must not disturb a stream capture.
class CudaNetProxy::Turn {
 public:
  explicit Turn(CudaNetProxy& net_proxy)
      : lock_(net_proxy.bounce_mutex_), scope_(net_proxy.device_.context()) {}

 private:
  std::lock_guard<std::mutex> lock_;
  ContextScope scope_;
  RelaxedCapture relaxed_;
};

CudaNetProxy::CudaNetProxy(const Device& device, Gpu& gpu)
    : device_(device),
      gpu_(gpu),
      network_(device.world().require_network()),
      slots_(device.physical().pin(rma::ProxyFifo::kSlots * sizeof(rma::Request))),
      on_gpu_(
          device.physical().allocate(sizeof(rma::ProxyFifo) + device.world().size() * sizeof(int))),
      claims_(device.physical().allocate(sizeof(std::uint32_t))),
      server_(network_, slots_.at<rma::Request>()),
      bounce_(device.physical().pin(kBounceBytes)) {
  const rma::ProxyFifo start{slots_.on_gpu(slots_.at<rma::Request>()), device.status_on_gpu(), 0,
                             0};
  gpu.copy(fifo(), &start, sizeof start, {});
  gpu.copy(fifo() + 1, device.domains().slot_map().slots, device.world().size() * sizeof(int), {});
  gpu.quiet();
  gpu.gpu_memory().zero(claims_.get(), sizeof(std::uint32_t));
  device.device_status()->inbox.claims = reinterpret_cast<std::uint32_t*>(claims_.get());
  const auto prepare = [context = device.context()] { driver().cuCtxPushCurrent(context); };
  const auto look = [this] {
    const CallScope scope({"a kernel's transfer"});
    return server_.look();
  };
  network_.assign({prepare, look});
}

CudaNetProxy::~CudaNetProxy() { network_.assign({}); }

rma::SlotMap CudaNetProxy::slot_map() const {
  rma::SlotMap slot_map = device_.domains().slot_map();
  slot_map.slots = reinterpret_cast<const int*>(fifo() + 1);
  return slot_map;
}

bool CudaNetProxy::is_on_gpu(const void* address) {
  const ContextScope scope(device_.context());
  return memory_type_of(address) == CU_MEMORYTYPE_DEVICE;
}

void CudaNetProxy::copy(void* dest, const void* source, const rma::Strides& strides) {
  const bool is_to_gpu = is_on_gpu(dest);
  const Turn turn(*this);
  const std::size_t width = std::min(strides.width, kBounceBytes);
  const std::size_t blocks_at_once = kBounceBytes / width;
  for (std::size_t block = 0; block < strides.count; block += blocks_at_once) {
    const auto index = static_cast<std::ptrdiff_t>(block);
    for (std::size_t at = 0; at < strides.width; at += width) {
      copy_in_one(static_cast<char*>(dest) + index * strides.dest + at,
                  static_cast<const char*>(source) + index * strides.source + at,
                  {strides.dest, strides.source, std::min(width, strides.width - at),
                   std::min(blocks_at_once, strides.count - block)},
                  is_to_gpu);
    }
  }
}

void CudaNetProxy::copy_in_one(void* dest, const void* source, const rma::Strides& strides,
                               bool is_to_gpu) {
  char* const bounce = bounce_.at<char>();
  const std::size_t bytes = strides.width * strides.count;
  if (is_to_gpu) std::memcpy(bounce, source, bytes);
  gpu_.copy(is_to_gpu ? dest : bounce, is_to_gpu ? bounce : source, strides, stream_.get());
  complete();
  if (!is_to_gpu) std::memcpy(dest, bounce, bytes);
}

// The network is locked meanwhile, so this gives up before the peers take the link for dead.
void CudaNetProxy::await(const std::function<bool()>& is_done) const {
  const auto patience = device_.world().settings().link_timeout;
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    if (patience && std::chrono::steady_clock::now() - start > *patience / 2) {
      fail(Cause::kGpu,
           "the GPU has not done a peer's transfer or atomic in {}: a waiting kernel fills it, or "
           "holds up cudaFree or the loading of another kernel; leave room for one block, set "
           "CUDA_MODULE_LOADING=EAGER, or raise SUNDOG_LINK_TIMEOUT",
           format_seconds(*patience / 2));
    }
    device_.world().cpu().give_way();
  }
}

void CudaNetProxy::complete() const {
  await([&] { return stream_.is_idle(); });
}

// A kernel that was launched for an earlier request, and has not found room yet, serves this one.
std::uint64_t CudaNetProxy::update(const rma::Atomic& atomic) {
  constexpr auto kScope = arch::Scope::kSystem;
  arch::DeviceStatus::Inbox& inbox = device_.device_status()->inbox;
  inbox.word = atomic.word;
  inbox.value = atomic.value;
  inbox.expected = atomic.expected;
  inbox.update = atomic.update;
  inbox.width = atomic.width;
  arch::store_release(&inbox.request, last_request_ += 2, kScope);
  await([&] {
    if (arch::load_acquire(&inbox.answer, kScope) == last_request_) return true;
    if (inbox_stream_.is_idle()) {
      Device::launch(device_.kernels().serve_inbox, {.threads = 1}, inbox_stream_.get(),
                     device_.status_on_gpu());
    }
    return false;
  });
  arch::store_relaxed(&inbox.request, 0U, kScope);
  return inbox.value;
}

// Only an update needs a thread of the GPU.
std::uint64_t CudaNetProxy::perform(const rma::Atomic& atomic) {
  const Turn turn(*this);
  if (atomic.access == rma::Access::kUpdate) return update(atomic);
  const rma::Strides one{0, 0, atomic.width, 1};
  std::uint64_t old = 0;
  if (atomic.access == rma::Access::kLoad) {
    copy_in_one(&old, atomic.word, one, /*is_to_gpu=*/false);
  } else if (atomic.width < 4) {
    copy_in_one(atomic.word, &atomic.value, one, /*is_to_gpu=*/true);
  } else {
    gpu_.post(atomic, stream_.get());
    complete();
  }
  return old;
}

bool CudaNetProxy::is_open_to_rdma(const void* on_gpu) const {
  constexpr auto kIsRdmaCapable = static_cast<CUpointer_attribute>(15);
  const ContextScope scope(device_.context());
  int is_capable = 0;
  driver().cuPointerGetAttribute(&is_capable, kIsRdmaCapable, device_pointer(on_gpu));
  const PhysicalGpu::Identity& gpu = device_.physical().identity();
  return is_capable != 0 && (gpu.can_flush_rdma_writes || gpu.rdma_ordering >= rdma_scope());
}

void CudaNetProxy::flush_rdma_writes() {
  if (device_.physical().identity().rdma_ordering >= rdma_scope()) return;
  constexpr int kCurrentContext = 0;
  const Turn turn(*this);
  check(driver().flush_rdma_writes(kCurrentContext, static_cast<int>(rdma_scope())),
        "flush a peer's writes to the GPU");
}

// Whoever maps this PE's heap may read what was written there.
RdmaScope CudaNetProxy::rdma_scope() const {
  return device_.placement().maps_other_gpus ? RdmaScope::kAllDevices : RdmaScope::kOwner;
}

// A kernel that has ended may have its requests behind one that another has yet to fill in, so
// this goes by the count of tickets.
void CudaNetProxy::flush() {
  const auto tickets =
      static_cast<std::uint32_t>(perform({&fifo()->tickets, 4, rma::Access::kLoad}));
  network_.wait(arch::kAnyPe, [&] {
    server_.look();
    return server_.has_served(tickets);
  });
}

void CudaNetProxy::transfer(rma::Request::Kind kind, int pe, rma::RemoteAddress target,
                            const void* own, const rma::Strides& strides, void* stream) {
  enqueue(kind, pe, target, coll::Buffer::local(own).address, strides, {}, stream);
}

void CudaNetProxy::post(int pe, rma::RemoteAddress target, const rma::Atomic& atomic,
                        void* stream) {
  enqueue(rma::Request::kPost, pe, target, nullptr, {}, atomic, stream);
}

void CudaNetProxy::quiet(void* stream) {
  enqueue(rma::Request::kQuiet, arch::kAnyPe, {}, nullptr, {}, {}, stream);
}

void CudaNetProxy::enqueue(rma::Request::Kind kind, int pe, rma::RemoteAddress target, char* buffer,
                           const rma::Strides& strides, const rma::Atomic& atomic,
                           void* stream) const {
  const ContextScope scope(device_.context());
  const RequestLaunch launch{device_.kernel_context(), fifo(), kind,    pe,
                             target.packed(),          buffer, strides, atomic};
  Device::launch(device_.kernels().request, {.threads = 1}, static_cast<CUstream>(stream), launch);
}

}  // namespace sundog::cuda
