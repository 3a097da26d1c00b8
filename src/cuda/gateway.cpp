#include "cuda/gateway.h"

#include <cstring>

#include "base/log.h"
#include "cuda/gpu.h"

namespace sundog::cuda {
namespace {

constexpr std::size_t kBounceBytes = 1 << 20;

}  // namespace

// The use of the bounce buffer and the stream. The network calls on any thread, at any time, so
// this must not disturb a stream capture.
class CudaGateway::Turn {
 public:
  explicit Turn(CudaGateway& gateway)
      : lock_(gateway.bounce_mutex_), scope_(gateway.device_.context()) {}

 private:
  std::lock_guard<std::mutex> lock_;
  ContextScope scope_;
  RelaxedCapture relaxed_;
};

CudaGateway::CudaGateway(const Device& device, Executor& executor)
    : device_(device),
      executor_(executor),
      network_(device.world().require_network()),
      slots_(device.physical().pin(rma::Ring::kSlots * sizeof(rma::Request))),
      on_gpu_(device.physical().allocate(sizeof(rma::Ring) + device.world().size() * sizeof(int))),
      server_(network_, slots_.at<rma::Request>()),
      bounce_(device.physical().pin(kBounceBytes)) {
  const rma::Ring start{slots_.on_gpu(slots_.at<rma::Request>()), device.alarm_on_gpu(), 0};
  executor.copy(ring(), &start, sizeof start, {});
  executor.copy(ring() + 1, device.roster().reach().slots, device.world().size() * sizeof(int), {});
  executor.quiet();
  const auto prepare = [context = device.context()] {
    driver().cuCtxPushCurrent(context);
    note({.call = "a kernel's transfer"});
  };
  network_.assign({prepare, [this] { return server_.look(); }});
}

CudaGateway::~CudaGateway() { network_.assign({}); }

rma::Reach CudaGateway::reach() const {
  rma::Reach reach = device_.roster().reach();
  reach.slots = reinterpret_cast<const int*>(ring() + 1);
  return reach;
}

bool CudaGateway::is_on_gpu(const void* address) {
  const ContextScope scope(device_.context());
  return memory_type_of(address) == CU_MEMORYTYPE_DEVICE;
}

void CudaGateway::copy(void* dest, const void* source, const rma::Strides& strides) {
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

void CudaGateway::copy_in_one(void* dest, const void* source, const rma::Strides& strides,
                              bool is_to_gpu) {
  char* const bounce = bounce_.at<char>();
  const std::size_t bytes = strides.width * strides.count;
  if (is_to_gpu) std::memcpy(bounce, source, bytes);
  executor_.copy(is_to_gpu ? dest : bounce, is_to_gpu ? bounce : source, strides, stream_.get());
  complete();
  if (!is_to_gpu) std::memcpy(dest, bounce, bytes);
}

// The network is locked meanwhile, so this gives up before the peers take the link for dead.
void CudaGateway::complete() const {
  const auto patience = device_.world().settings().link_timeout;
  const auto start = std::chrono::steady_clock::now();
  CUresult result = CUDA_SUCCESS;
  while ((result = driver().cuStreamQuery(stream_.get())) == CUDA_ERROR_NOT_READY) {
    if (patience && std::chrono::steady_clock::now() - start > *patience / 2) {
      fail(Cause::kGpu,
           "the GPU has not done a peer's transfer or atomic in {}: a waiting kernel fills it, or "
           "holds up cudaFree or the loading of another kernel; leave room for one block, set "
           "CUDA_MODULE_LOADING=EAGER, or raise SUNDOG_LINK_TIMEOUT",
           format_seconds(*patience / 2));
    }
    device_.world().cpu().give_way();
  }
  check(result, "complete work on the GPU");
}

// Only an update takes a kernel. The others reach a GPU that is full of waiting ones.
std::uint64_t CudaGateway::perform(const rma::Atomic& atomic) {
  const Turn turn(*this);
  if (atomic.access == rma::Access::kUpdate) {
    Site site = device_.site();
    site.scope = arch::Scope::kSystem;
    Device::launch(device_.kernels().atomic, {.threads = 1}, stream_.get(),
                   AtomicLaunch{site, atomic, bounce_.on_gpu(bounce_.at<std::uint64_t>())});
    complete();
    return *bounce_.at<std::uint64_t>();
  }
  const rma::Strides one{0, 0, atomic.width, 1};
  std::uint64_t old = 0;
  if (atomic.access == rma::Access::kLoad) {
    copy_in_one(&old, atomic.word, one, /*is_to_gpu=*/false);
  } else if (atomic.width < 4) {
    copy_in_one(atomic.word, &atomic.value, one, /*is_to_gpu=*/true);
  } else {
    executor_.post(atomic, stream_.get());
    complete();
  }
  return old;
}

// A kernel that has ended may have its requests behind one that another has yet to fill in, so
// this goes by the count of tickets.
void CudaGateway::flush() {
  const auto tickets =
      static_cast<std::uint32_t>(perform({&ring()->tickets, 4, rma::Access::kLoad}));
  network_.wait(arch::kAnyPe, [&] {
    server_.look();
    return server_.has_served(tickets);
  });
}

void CudaGateway::transfer(rma::Request::Kind kind, int pe, std::size_t offset, const void* own,
                           const rma::Strides& strides, void* stream) {
  char* const buffer = coll::Buffer::local(own).address;
  enqueue({device_.site(), ring(), kind, pe, offset, buffer, strides, {}}, stream);
}

void CudaGateway::post(int pe, std::size_t offset, const rma::Atomic& atomic, void* stream) {
  enqueue({device_.site(), ring(), rma::Request::kPost, pe, offset, nullptr, {}, atomic}, stream);
}

void CudaGateway::quiet(void* stream) {
  transfer(rma::Request::kQuiet, arch::kAnyPe, 0, nullptr, {}, stream);
}

void CudaGateway::enqueue(const RequestLaunch& launch, void* stream) const {
  const ContextScope scope(device_.context());
  Device::launch(device_.kernels().request, {.threads = 1}, static_cast<CUstream>(stream), launch);
}

}  // namespace sundog::cuda
