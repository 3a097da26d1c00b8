// Buffers that the library allocates or is told about, and the memory of its own.
#include <array>
#include <cstdlib>

#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "base/log.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

std::mutex buffers_mutex;
auto& buffers = *new std::map<void*, std::shared_ptr<char>>;  // outlives CUDA's exit handler

std::shared_ptr<char> allocate_on_host(std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, NCCL_WIN_REQUIRED_ALIGNMENT, bytes) == 0)
    return {static_cast<char*>(memory), std::free};
  fail(Cause::kSystem, "cannot allocate {}; ask for less", format_bytes(bytes));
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
    buffers.emplace(*ptr = buffer.get(), buffer);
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
    static std::atomic<std::uintptr_t> last = 0;
    required(handle, "handle") = reinterpret_cast<void*>(++last);
    communicator->registrations().insert(*handle);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    if (handle == nullptr || communicator->registrations().erase(handle) == 1) return ncclSuccess;
    fail(Cause::kArgument, "{} is not a registration of this communicator; end each once", handle);
  });
}

ncclResult_t ncclCommSuspend(ncclComm_t comm, int flags) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    if ((flags & NCCL_SUSPEND_MEM) == 0) return ncclSuccess;
    return submit_change(call, communicator, [=] { communicator->connected()->suspend(); });
  }));
}

ncclResult_t ncclCommResume(ncclComm_t comm) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    return submit_change(call, communicator, [=] { communicator->connected()->resume(); });
  }));
}

ncclResult_t ncclCommMemStats(ncclComm_t comm, ncclCommMemStat_t stat, uint64_t* value) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    const GpuTeam* gpu = communicator->idle_world().team().gpu();
    const std::size_t staging = gpu != nullptr ? gpu->staging_bytes() : 0;
    const std::size_t lasting =
        gpu != nullptr ? coll::scratch::kBytes + communicator->windows().gpu_bytes() : 0;
    const std::array<std::size_t, 4> values{staging, communicator->connected()->is_suspended(),
                                            lasting, staging + lasting};
    const auto index = static_cast<unsigned>(stat);
    if (index >= values.size()) {
      fail(Cause::kArgument, "{} is no statistic; pass one of ncclCommMemStat_t's names", index);
    }
    required(value, "value") = values[index];
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclMemAlloc);
SUNDOG_PROFILED(ncclMemFree);
SUNDOG_PROFILED(ncclCommRegister);
SUNDOG_PROFILED(ncclCommDeregister);
SUNDOG_PROFILED(ncclCommSuspend);
SUNDOG_PROFILED(ncclCommResume);
SUNDOG_PROFILED(ncclCommMemStats);
