#include "cuda/driver.h"

#include <dlfcn.h>

#include <climits>

#include "base/descriptor.h"
#include "base/error.h"
#include "cuda/cuda.h"

// image.cpp, which a build without a toolkit lacks.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const char sundog_kernel_image;

namespace sundog::cuda {
namespace {

constexpr const char* kNvidiaDriver = "libcuda.so.1";

// The driver of a program that was built for the CPU target. It is never unloaded.
void* cpu_driver() { return dlopen("libsundog_cpu_cuda.so", RTLD_LAZY | RTLD_NOLOAD); }

void* open_nvidia_driver() {
  if (&sundog_kernel_image == nullptr) {
    fail(Cause::kGpu,
         "this Sundog was built without CUDA; put nvcc on the PATH and build it again");
  }
  reserve_standard_descriptors();  // or the driver could take one for its own
  void* library = dlopen(kNvidiaDriver, RTLD_NOW);
  if (library == nullptr)
    fail(Cause::kGpu, "there is no NVIDIA driver ({}) to use a GPU", kNvidiaDriver);
  return library;
}

template <class Function>
void resolve_if_present(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
}

// The CPU target has one version of each call, so it has no names that end in _v2.
template <class Function>
void resolve(void* library, std::string name, Function& function) {
  const bool is_cpu = library == cpu_driver();
  if (is_cpu) name = name.substr(0, name.find("_v"));
  resolve_if_present(library, name.c_str(), function);
  if (function != nullptr) return;
  if (is_cpu) fail(Cause::kGpu, "the CPU target lacks {}", name);
  fail(Cause::kGpu, "the NVIDIA driver lacks {}; install one for CUDA 11.8 or later", name);
}

Driver load() {
  void* library = cpu_driver();
  if (library == nullptr) library = open_nvidia_driver();
  Driver calls{};
#define SUNDOG_TEXT(name) #name
#define SUNDOG_RESOLVE(name) resolve(library, SUNDOG_TEXT(name), calls.name);
  SUNDOG_DRIVER_CALLS(SUNDOG_RESOLVE)
#undef SUNDOG_RESOLVE
#undef SUNDOG_TEXT
  resolve(library, "cuDeviceGetUuid_v2", calls.get_uuid);
  resolve(library, "cuStreamGetCaptureInfo_v2", calls.get_capture_info);
  resolve(library, "cuGraphAddDependencies", calls.add_edges);
  resolve(library, "cuGraphRemoveDependencies", calls.remove_edges);
  resolve_if_present(library, "cuStreamGetId", calls.get_stream_id);
  resolve_if_present(library, "cuLibraryGetModule", calls.cuLibraryGetModule);
  resolve_if_present(library, "cuFuncGetModule", calls.cuFuncGetModule);
  resolve_if_present(library, "cuModuleGetFunctionCount", calls.cuModuleGetFunctionCount);
  resolve_if_present(library, "cuModuleEnumerateFunctions", calls.cuModuleEnumerateFunctions);
  resolve_if_present(library, "cuFuncLoad", calls.cuFuncLoad);
  resolve_if_present(library, "cuCtxRecordEvent", calls.cuCtxRecordEvent);
  resolve_if_present(library, "cuFlushGPUDirectRDMAWrites", calls.flush_rdma_writes);
  resolve_if_present(library, "cuIpcGetMemHandle", calls.get_ipc_handle);
  resolve_if_present(library, "cuIpcOpenMemHandle_v2", calls.open_ipc_handle);
  resolve_if_present(library, "cuIpcCloseMemHandle", calls.close_ipc_handle);
  if (const CUresult result = calls.cuInit(0); result != CUDA_SUCCESS) {
    fail(Cause::kGpu, "CUDA does not start (error {}); check that {}", static_cast<int>(result),
         is_cpu_target() ? "CUDA_VISIBLE_DEVICES names a device" : "nvidia-smi lists a GPU");
  }
  return calls;
}

const char* remedy_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_IMAGE:
      return "; build Sundog on this machine, with a toolkit that its driver supports";
    case CUDA_ERROR_INVALID_HANDLE:
      return "; pass a live stream of the GPU that holds this PE's heap";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return "; an earlier kernel failed, and compute-sanitizer can say where";
    default:
      return "";
  }
}

}  // namespace

const Driver& driver() {
  static const Driver calls = load();
  return calls;
}

bool has_context() {
  void* library = cpu_driver();
  if (library == nullptr) library = dlopen(kNvidiaDriver, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const auto get_current =
      reinterpret_cast<decltype(&cuCtxGetCurrent)>(dlsym(library, "cuCtxGetCurrent"));
  CUcontext context = nullptr;
  const bool found =
      get_current != nullptr && get_current(&context) == CUDA_SUCCESS && context != nullptr;
  dlclose(library);
  return found;
}

bool is_cpu_target() { return cpu_driver() != nullptr; }

CUmodule load_own_module() {
  CUmodule module = nullptr;
  if (void* library = cpu_driver()) {
    char folder[PATH_MAX] = "";
    dlinfo(library, RTLD_DI_ORIGIN, folder);
    const std::string file = std::string(folder) + "/libsundog_cpu_kernels.so";
    decltype(&cuModuleLoad) load_file = nullptr;
    resolve(library, "cuModuleLoad", load_file);
    check(load_file(&module, file.c_str()), "load " + file);
  } else {
    check(driver().cuModuleLoadData(&module, &sundog_kernel_image), "load Sundog's kernels");
  }
  return module;
}

void fail_driver(CUresult result, std::string_view action) {
  const char* reason = "unknown error";
  driver().cuGetErrorString(result, &reason);
  fail(Cause::kGpu, "cannot {}: {}{}", action, reason != nullptr ? reason : "unknown error",
       remedy_for(result));
}

int attribute_of(CUdevice ordinal, int attribute) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(attribute), ordinal);
  return value;
}

std::optional<CUmemorytype> memory_type_of(const void* address) {
  CUmemorytype type{};
  const CUresult result = driver().cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                         device_pointer(address));
  return result == CUDA_SUCCESS ? std::optional(type) : std::nullopt;
}

// A copy to or from host memory could hold up the calling thread.
bool copy_by_driver(char* dest, const char* source, std::size_t bytes, CUstream stream) {
  constexpr std::size_t kLeastBytes = 8 << 20;
  if (bytes < kLeastBytes || memory_type_of(dest) != CU_MEMORYTYPE_DEVICE ||
      memory_type_of(source) != CU_MEMORYTYPE_DEVICE) {
    return false;
  }
  if (dest == source) return true;
  check(driver().cuMemcpyAsync(device_pointer(dest), device_pointer(source), bytes, stream),
        "copy a rank's data to itself");
  return true;
}

std::optional<cuuint64_t> capture_of(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  check(driver().get_capture_info(stream, &status, &id, nullptr, nullptr, nullptr),
        "inspect the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(id) : std::nullopt;
}

ContextScope::ContextScope(CUcontext context) noexcept {
  CUcontext current = nullptr;
  driver().cuCtxGetCurrent(&current);
  pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  CUcontext ours = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&ours);
}

OwnEvent::OwnEvent() {
  check(driver().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "create a CUDA event");
}

OwnEvent::~OwnEvent() { driver().cuEventDestroy(event_); }

void OwnEvent::record(CUstream stream) const {
  check(driver().cuEventRecord(event_, stream), "record a CUDA event");
}

void OwnEvent::hold(CUstream stream, unsigned flags) const {
  check(driver().cuStreamWaitEvent(stream, event_, flags), "order two streams");
}

bool OwnEvent::is_complete() const {
  const RelaxedCapture relaxed;
  return driver().cuEventQuery(event_) != CUDA_ERROR_NOT_READY;
}

OwnStream::OwnStream(Priority priority) {
  check(driver().cuStreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, priority),
        "create a CUDA stream");
}

OwnStream::~OwnStream() { driver().cuStreamDestroy(stream_); }

void OwnStream::synchronize() const {
  check(driver().cuStreamSynchronize(stream_), "complete work on the GPU");
}

bool OwnStream::is_idle() const {
  const CUresult result = driver().cuStreamQuery(stream_);
  if (result != CUDA_ERROR_NOT_READY) check(result, "complete work on the GPU");
  return result == CUDA_SUCCESS;
}

}  // namespace sundog::cuda
