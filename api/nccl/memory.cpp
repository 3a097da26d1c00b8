// Buffers that the library allocates, or is told about.
#include <cstdlib>

#include "base/log.h"
#include "nccl/handles.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Communicator>;

std::mutex buffers_mutex;
auto& buffers = *new std::map<void*, std::shared_ptr<char>>;  // outlives CUDA's exit handler

std::shared_ptr<char> allocate_on_host(std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, NCCL_WIN_REQUIRED_ALIGNMENT, bytes) == 0)
    return {static_cast<char*>(memory), std::free};
  fail(Cause::kSystem, "cannot allocate {}; ask for less", format_bytes(bytes));
}

// All buffers take the same path, so registering one only keeps the books.
template <class Handle>
ncclResult_t add_registration(const char* call, ncclComm_t comm, Handle* handle) {
  return with_communicator(call, comm, [&](const Shared& communicator) {
    static std::atomic<std::uintptr_t> last = 0;
    communicator->registrations().insert(required(handle, "handle") =
                                             reinterpret_cast<Handle>(++last));
    return ncclSuccess;
  });
}

ncclResult_t remove_registration(const char* call, ncclComm_t comm, const void* handle) {
  return with_communicator(call, comm, [&](const Shared& communicator) {
    if (handle == nullptr || communicator->registrations().erase(handle) == 1) return ncclSuccess;
    fail(Cause::kArgument, "{} is not a registration of this communicator; end each once", handle);
  });
}

}  // namespace

ncclResult_t ncclMemAlloc(void** ptr, size_t size) {
  return guarded(__func__, [&] {
    required(ptr, "ptr") = nullptr;
    if (size == 0) return ncclSuccess;
    const std::shared_ptr<char> buffer = cuda::count_gpus() > 0
                                             ? cuda::allocate(cuda::chosen_context(), size)
                                             : allocate_on_host(size);
    const std::lock_guard lock(buffers_mutex);
    buffers.emplace(*ptr = buffer.get(), buffer);
    return ncclSuccess;
  });
}

ncclResult_t ncclMemFree(void* ptr) {
  return guarded(__func__, [&] {
    std::unique_lock lock(buffers_mutex);
    const auto buffer = buffers.extract(ptr);
    lock.unlock();  // freeing waits for the GPU
    if (ptr == nullptr || !buffer.empty()) return ncclSuccess;
    fail(Cause::kArgument,
         "{} did not come from ncclMemAlloc, or was freed already; free each buffer once", ptr);
  });
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void* /*buff*/, size_t /*size*/, void** handle) {
  return add_registration(__func__, comm, handle);
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return remove_registration(__func__, comm, handle);
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* /*buff*/, size_t /*size*/,
                                    ncclWindow_t* win, int /*flags*/) {
  return add_registration(__func__, comm, win);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
  return remove_registration(__func__, comm, win);
}

SUNDOG_PROFILED(ncclMemAlloc);
SUNDOG_PROFILED(ncclMemFree);
SUNDOG_PROFILED(ncclCommRegister);
SUNDOG_PROFILED(ncclCommDeregister);
SUNDOG_PROFILED(ncclCommWindowRegister);
SUNDOG_PROFILED(ncclCommWindowDeregister);
