// The symmetric heap, and buffers of the program's own.
#include <map>
#include <mutex>

#include "api/nvshmem/job.h"
#include "api/nvshmem/refuse.h"
#include "nvshmem.h"
#include "shmem/heap_calls.h"

using namespace sundog;
using namespace sundog::nvshmem;

namespace {

// A transfer's local side may be any memory, so registering it only keeps the books.
std::mutex registered_mutex;
std::map<std::uintptr_t, std::uintptr_t> registered;  // from a buffer's end to its start

template <class Result>
Result published(const char* call, Result result) {
  publish_extents(call);
  return result;
}

void* register_symmetric(const char* call, void* buffer, std::size_t size, const void* preferred) {
  const auto register_buffer = [&](shmem::Job& job) {
    return job.heap().register_buffer(buffer, size, preferred);
  };
  return published(call, host_call(call).request(shmem::kWorld, nullptr, register_buffer));
}

}  // namespace

void* nvshmem_malloc(size_t size) {
  return published(__func__, shmem::allocate(host_call(__func__), size));
}

void* nvshmem_calloc(size_t count, size_t size) {
  return published(__func__, shmem::allocate_zeroed(host_call(__func__), count, size));
}

void* nvshmem_align(size_t alignment, size_t size) {
  return published(__func__, shmem::allocate(host_call(__func__), size, alignment));
}

void nvshmem_free(void* ptr) {
  shmem::release(host_call(__func__), ptr);
  if (ptr != nullptr) publish_extents(__func__);
}

int nvshmemx_buffer_register(void* buffer, size_t size) {
  const std::uintptr_t start = arch::address_of(buffer);
  const std::lock_guard lock(registered_mutex);
  const auto next = registered.upper_bound(start);
  if (buffer == nullptr || start + size <= start ||
      (next != registered.end() && next->second < start + size)) {
    return refuse(__func__, fmt::format("the {} bytes at {} are no buffer, or overlap one that is "
                                        "registered; register each buffer once",
                                        size, buffer));
  }
  registered.emplace(start + size, start);
  return NVSHMEMX_SUCCESS;
}

int nvshmemx_buffer_unregister(void* buffer) {
  const std::lock_guard lock(registered_mutex);
  const auto found = registered.upper_bound(arch::address_of(buffer));
  if (found == registered.end() || found->second != arch::address_of(buffer)) {
    return refuse(__func__, fmt::format("{} is not registered; pass the address that was", buffer));
  }
  registered.erase(found);
  return NVSHMEMX_SUCCESS;
}

void nvshmemx_buffer_unregister_all() {
  const std::lock_guard lock(registered_mutex);
  registered.clear();
}

void* nvshmemx_buffer_register_symmetric(void* buffer, size_t size, int /*flags*/) {
  return register_symmetric(__func__, buffer, size, nullptr);
}

void* nvshmemx_buffer_register_symmetric_at_preferred_address(void* buffer, size_t size,
                                                              void* preferred, int /*flags*/) {
  return register_symmetric(__func__, buffer, size, preferred);
}

int nvshmemx_buffer_unregister_symmetric(void* ptr, size_t size) {
  const auto unregister_buffer = [&](shmem::Job& job) {
    if (Gpu* gpu = job.world().gpu()) gpu->drain();
    job.heap().unregister_buffer(ptr, size);
    return NVSHMEMX_SUCCESS;
  };
  return published(__func__, host_call(__func__).request(
                                 shmem::kWorld, NVSHMEMX_ERROR_INVALID_VALUE, unregister_buffer));
}
