// Buffers that the library allocates, or is told about.
#include <cstdlib>

#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "base/log.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

struct Allocation {
  std::shared_ptr<char> memory;
  std::size_t bytes;
};

std::mutex buffers_mutex;
auto& buffers = *new std::map<void*, Allocation>;  // outlives CUDA's exit handler

std::shared_ptr<char> allocate_on_host(std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, NCCL_WIN_REQUIRED_ALIGNMENT, bytes) == 0)
    return {static_cast<char*>(memory), std::free};
  fail(Cause::kSystem, "cannot allocate {}; ask for less", format_bytes(bytes));
}

Stretch stretch_of(void* address, std::size_t bytes) {
  const std::lock_guard lock(buffers_mutex);
  const auto next = buffers.upper_bound(address);
  if (next == buffers.begin()) return {};
  const Allocation& allocation = std::prev(next)->second;
  const rma::SegmentView whole{.local = allocation.memory.get(), .bytes = allocation.bytes};
  if (!whole.holds(address, bytes)) return {};
  return {whole.local, whole.bytes, whole.offset_of(address), bytes};
}

template <class Handle>
Handle add_registration(Comm& communicator, Handle* handle) {
  static std::atomic<std::uintptr_t> last = 0;
  required(handle, "handle") = reinterpret_cast<Handle>(++last);
  communicator.registrations().insert(*handle);
  return *handle;
}

ncclResult_t remove_registration(const char* call, ncclComm_t comm, const void* handle) {
  return with_communicator(call, comm, [&](const Shared& communicator) {
    if (Communicator* connected = communicator->connected()) connected->close_window(handle);
    if (handle == nullptr || communicator->registrations().erase(handle) == 1) return ncclSuccess;
    fail(Cause::kArgument, "{} is not a registration of this communicator; end each once", handle);
  });
}

}  // namespace

ncclResult_t ncclMemAlloc(void** ptr, size_t size) {
  return guarded(__func__, [&] {
    required(ptr, "ptr") = nullptr;
    if (size == 0) return ncclSuccess;
    const bool has_gpu = cuda::count_gpus() > 0;
    const std::size_t bytes =
        has_gpu ? std::max(size, arch::round_up(size, Segment::kGranule)) : size;
    const std::shared_ptr<char> buffer =
        has_gpu ? cuda::allocate_shareable(cuda::chosen_context(), bytes) : allocate_on_host(bytes);
    const std::lock_guard lock(buffers_mutex);
    buffers.emplace(*ptr = buffer.get(), Allocation{buffer, bytes});
    return ncclSuccess;
  });
}

ncclResult_t ncclMemFree(void* ptr) {
  return guarded(__func__, [&] {
    const std::lock_guard lock(buffers_mutex);
    if (ptr == nullptr || buffers.erase(ptr) == 1) return ncclSuccess;
    fail(Cause::kArgument,
         "{} did not come from ncclMemAlloc, or was freed already; free each buffer once", ptr);
  });
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void* /*buff*/, size_t /*size*/, void** handle) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    add_registration(*communicator, handle);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return remove_registration(__func__, comm, handle);
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buff, size_t size, ncclWindow_t* win,
                                    int flags) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    const void* const handle = add_registration(*communicator, win);
    World* const world = communicator->world();
    if ((flags & NCCL_WIN_COLL_SYMMETRIC) == 0 || world == nullptr || world->gpu() == nullptr ||
        world->gpu()->domains().spans()) {
      return ncclSuccess;
    }
    return submit(Setup{call, world->pe(), nullptr, communicator, [=] {
                          communicator->connected()->open_window(handle, stretch_of(buff, size));
                        }});
  }));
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
