#include "cuda/cuda.h"

#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/per_process.h"
#include "cuda/driver.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {
namespace {

struct OwnAllocations {
  std::mutex mutex;
  std::map<CUdeviceptr, std::unique_ptr<AddressRange>> by_end;
};

}  // namespace

int count_gpus() {
  int count = 0;
  try {
    driver().cuDeviceGetCount(&count);
  } catch (const Error&) {
    return 0;
  }
  return count;
}

// Never released: the program's runtime shares it, and may have left state there.
Context context_of(int ordinal) {
  CUcontext context = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&context, ordinal),
        fmt::format("create a context on GPU {}", ordinal));
  return context;
}

Context chosen_context() {
  CUcontext context = nullptr;
  driver().cuCtxGetCurrent(&context);
  return context != nullptr ? context : context_of(0);
}

void choose_gpu(int ordinal) {
  check(driver().cuCtxSetCurrent(context_of(ordinal)), fmt::format("choose GPU {}", ordinal));
}

void with_context(Context context, const std::function<void()>& use) {
  const ContextScope scope(context);
  use();
}

void beside_captures(Context context, const std::function<void()>& use) {
  if (context == nullptr) return use();
  const ContextScope scope(context);
  const RelaxedCapture relaxed;
  use();
}

void load_kernels_beside(void* function) {
  const Driver& calls = driver();
  CUmodule module = nullptr;
  unsigned count = 0;
  if (calls.cuFuncLoad == nullptr ||
      calls.cuFuncGetModule(&module, static_cast<CUfunction>(function)) != CUDA_SUCCESS ||
      calls.cuModuleGetFunctionCount(&count, module) != CUDA_SUCCESS) {
    return;
  }
  std::vector<CUfunction> kernels(count);
  if (calls.cuModuleEnumerateFunctions(kernels.data(), count, module) != CUDA_SUCCESS) return;
  for (CUfunction kernel : kernels)
    calls.cuFuncLoad(kernel);  // one that fails says so at its launch
}

GpuBuffer allocate(Context context, std::size_t bytes) {
  const ContextScope scope(context);
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, bytes), "allocate " + format_bytes(bytes) + " of GPU memory");
  return {host_pointer(address), [context](char* buffer) {
            const ContextScope release_scope(context);
            driver().cuMemFree(device_pointer(buffer));
          }};
}

GpuBuffer allocate_shareable(Context context, std::size_t bytes) {
  const ContextScope scope(context);
  const RelaxedCapture relaxed;
  auto range = std::make_unique<AddressRange>(context, bytes);
  if (!range->create(0, bytes)) {
    fail_driver(CUDA_ERROR_OUT_OF_MEMORY, "allocate " + format_bytes(bytes) + " of GPU memory");
  }
  range->open_to_other_gpus();
  char* const start = range->start();
  auto& own = per_process<OwnAllocations>();
  const std::lock_guard lock(own.mutex);
  own.by_end[device_pointer(start) + bytes] = std::move(range);
  return {start, [&own, bytes](char* freed) {
            {
              const std::lock_guard free_lock(own.mutex);
              own.by_end.erase(device_pointer(freed) + bytes);
            }
            release_freed(freed, bytes);
          }};
}

std::optional<CudaMemory> find_cuda_memory(const void* address) {
  const std::optional<CUmemorytype> type = has_context() ? memory_type_of(address) : std::nullopt;
  if (!type) return std::nullopt;
  const CUdeviceptr pointer = device_pointer(address);
  const auto start = pointer_attribute<CUdeviceptr>(pointer, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  const auto bytes = pointer_attribute<std::size_t>(pointer, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  CudaMemory allocation{{}, bytes != 0 ? start + bytes - pointer : SIZE_MAX};
  if (type == CU_MEMORYTYPE_DEVICE &&
      pointer_attribute<unsigned>(pointer, CU_POINTER_ATTRIBUTE_IS_MANAGED) == 0) {
    allocation.gpu = pointer_attribute<int>(pointer, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  }
  return allocation;
}

bool is_own_allocation(const void* address) {
  auto& own = per_process<OwnAllocations>();
  const std::lock_guard lock(own.mutex);
  const auto found = own.by_end.upper_bound(device_pointer(address));
  return found != own.by_end.end() && found->second->start() <= address;
}

void* find_variable(Code kind, void* code, const char* name) {
  auto* module = static_cast<CUmodule>(code);
  if (kind == Code::kLibrary && (driver().cuLibraryGetModule == nullptr ||
                                 driver().cuLibraryGetModule(&module, code) != CUDA_SUCCESS)) {
    return nullptr;
  }
  CUdeviceptr address = 0;
  driver().cuModuleGetGlobal(&address, nullptr, module, name);
  return host_pointer(address);
}

}  // namespace sundog::cuda
