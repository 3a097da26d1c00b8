#include "cuda/driver.h"

#include <dlfcn.h>

#include "base/error.h"

namespace sundog::cuda {
namespace {

template <class Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return;
  fail(Cause::kGpu, "the NVIDIA driver lacks {}; install one for CUDA 11.8 or later", name);
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr)
    fail(Cause::kGpu, "there is no NVIDIA driver (libcuda.so.1) to use a GPU");
  Driver calls{};
#define SUNDOG_TEXT(name) #name
#define SUNDOG_RESOLVE(name) resolve(library, SUNDOG_TEXT(name), calls.name);
  SUNDOG_DRIVER_CALLS(SUNDOG_RESOLVE)
#undef SUNDOG_RESOLVE
#undef SUNDOG_TEXT
  resolve(library, "cuStreamGetCaptureInfo_v2", calls.get_capture_info);
  calls.cuLibraryGetModule =
      reinterpret_cast<decltype(calls.cuLibraryGetModule)>(dlsym(library, "cuLibraryGetModule"));
  if (const CUresult result = calls.cuInit(0); result != CUDA_SUCCESS) {
    fail(Cause::kGpu, "CUDA does not start (error {}); check that nvidia-smi lists a GPU",
         static_cast<int>(result));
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

void fail_driver(CUresult result, std::string_view action) {
  const char* reason = "unknown error";
  driver().cuGetErrorString(result, &reason);
  fail(Cause::kGpu, "cannot {}: {}{}", action, reason != nullptr ? reason : "unknown error",
       remedy_for(result));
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

OwnStream::OwnStream() {
  check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a CUDA stream");
}

OwnStream::~OwnStream() { driver().cuStreamDestroy(stream_); }

void OwnStream::synchronize() const {
  check(driver().cuStreamSynchronize(stream_), "complete work on the GPU");
}

}  // namespace sundog::cuda
