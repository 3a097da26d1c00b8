#include "shmem/heap_calls.h"

namespace sundog::shmem {
namespace {

template <class Make>
void* make_block(const HostCaller& call, std::size_t bytes, Make make) {
  call.quiet();
  return call.request(kWorld, nullptr, [&](Job& job) {
    void* block = nullptr;
    observed(job, kWorld, /*changes_heap=*/true, [&] { block = make(job.heap()); });
    job.world().monitor().allocations().add(block, bytes, call.name(), call.site());
    if (observer != nullptr) observer->name(block, bytes, call.name());
    return block;
  });
}

}  // namespace

void* allocate(const HostCaller& call, std::size_t bytes, std::size_t alignment) noexcept {
  if (bytes == 0) return call.guarded([](Job& /*job*/) { return nullptr; });
  return make_block(call, bytes, [&](Heap& heap) { return heap.allocate(bytes, alignment); });
}

void* allocate_zeroed(const HostCaller& call, std::size_t count, std::size_t width) noexcept {
  const std::size_t bytes = rma::bytes_of(count, width);
  if (bytes == 0) return allocate(call, 0);
  return make_block(call, bytes, [&](Heap& heap) { return heap.allocate_zeroed(bytes); });
}

void* reallocate(const HostCaller& call, void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return allocate(call, bytes);
  if (bytes != 0)
    return make_block(call, bytes, [&](Heap& heap) {
      void* const moved = heap.reallocate(block, bytes);
      call.guarded([&](Job& job) { job.world().monitor().allocations().remove(block); });
      return moved;
    });
  release(call, block);
  return nullptr;
}

void release(const HostCaller& call, void* block) noexcept {
  if (block == nullptr) return;
  call.quiet();
  call.with_job([&](Job& job) {
    observed(job, kWorld, /*changes_heap=*/true, [&] { job.heap().release(block); });
    job.world().monitor().allocations().remove(block);
  });
}

}  // namespace sundog::shmem
