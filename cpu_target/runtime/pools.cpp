// Stream-ordered allocation. Memory comes from the C library at once, so a pool holds none.
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"

namespace sundog::cpu_cuda {
namespace {

struct MemoryPool {
  std::atomic<std::uint64_t> release_threshold = 0;
};

auto& pools() { return the<Handles<cudaMemPool_t, MemoryPool>>(); }

// By ordinal.
struct ChosenPools {
  std::mutex mutex;
  std::map<int, cudaMemPool_t> defaults;
  std::map<int, cudaMemPool_t> current;
};

bool is_captured(const Stream& stream) {
  return stream.capture_status() != cudaStreamCaptureStatusNone;
}

}  // namespace
}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

// A graph's allocation has the same address in each replay, and is known from its turn until it is
// freed.
cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> queue = Stream::of(stream);
    check(cudaMalloc(address, bytes));
    const std::optional<Region> region = find_region(*address);
    if (region && is_captured(*queue)) queue->submit([known = *region] { add_region(known); });
  });
}

// The memory stays until the free's turn. It no longer counts, since later work in the stream may
// use as much.
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return runtime_call([&] {
    const std::shared_ptr<Stream> queue = Stream::of(stream);
    if (address == nullptr) return;
    const Region region = take_allocation(address, false);
    static_cast<Allocation*>(region.owner.get())->charge.reset();
    queue->submit([region, is_replayed = is_captured(*queue)] {
      if (is_replayed) runtime_call([&] { take_allocation(region.start, false); });
    });
  });
}

cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return runtime_call([&] {
    pools().find(pool);
    check(cudaMallocAsync(address, bytes, stream));
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return runtime_call([&] {
    require(out(properties).handleTypes == cudaMemHandleTypeNone &&
                properties->location.type == cudaMemLocationTypeDevice,
            cudaErrorNotSupported);
    Device::at(properties->location.id);
    out(pool) = pools().add(std::make_shared<MemoryPool>());
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return runtime_call([&] {
    pools().remove(pool);
    const std::lock_guard lock(the<ChosenPools>().mutex);
    std::erase_if(the<ChosenPools>().current,
                  [&](const auto& entry) { return entry.second == pool; });
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return runtime_call([&] {
    const std::lock_guard lock(the<ChosenPools>().mutex);
    cudaMemPool_t& known = the<ChosenPools>().defaults[Device::at(ordinal).ordinal()];
    if (known == nullptr) known = pools().add(std::make_shared<MemoryPool>());
    out(pool) = known;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return runtime_call([&] {
    check(cudaDeviceGetDefaultMemPool(pool, ordinal));
    const std::lock_guard lock(the<ChosenPools>().mutex);
    if (the<ChosenPools>().current.contains(ordinal)) *pool = the<ChosenPools>().current[ordinal];
  });
}

cudaError_t cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  return runtime_call([&] {
    pools().find(pool);
    const std::lock_guard lock(the<ChosenPools>().mutex);
    the<ChosenPools>().current[Device::at(ordinal).ordinal()] = pool;
  });
}

// The others tell when freed memory may be used again, which the C library decides.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return runtime_call([&] {
    const std::shared_ptr<MemoryPool> known = pools().find(pool);
    if (attribute == cudaMemPoolAttrReleaseThreshold)
      known->release_threshold = out(static_cast<std::uint64_t*>(value));
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  if (attribute != cudaMemPoolAttrReleaseThreshold) {
    return static_cast<cudaError_t>(
        sundog_cpu_cuda_refuse(__func__, "a pool's statistics", nullptr, 0));
  }
  return runtime_call(
      [&] { out(static_cast<std::uint64_t*>(value)) = pools().find(pool)->release_threshold; });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*bytes_to_keep*/) {
  return runtime_call([&] { pools().find(pool); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* /*accesses*/,
                                 size_t /*count*/) {
  return runtime_call([&] { pools().find(pool); });
}
