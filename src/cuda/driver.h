// CUDA's driver API, opened at run time so that one build starts on a machine without it. In a
// program that was built for the CPU target, that target's library is the driver.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <string_view>

// The first version, which CUDA 11.8 would choose, needs an option of the kernel's module.
#ifndef cuStreamBatchMemOp
#define cuStreamBatchMemOp cuStreamBatchMemOp_v2
#endif

namespace sundog::cuda {

// cuda.h turns many of these names into their current versions, here and wherever they are used.
#define SUNDOG_DRIVER_CALLS(X)      \
  X(cuCtxGetCurrent)                \
  X(cuCtxGetDevice)                 \
  X(cuCtxPopCurrent)                \
  X(cuCtxPushCurrent)               \
  X(cuCtxSetCurrent)                \
  X(cuCtxSynchronize)               \
  X(cuDeviceCanAccessPeer)          \
  X(cuDeviceGetAttribute)           \
  X(cuDeviceGetCount)               \
  X(cuDeviceGetName)                \
  X(cuDeviceGetP2PAttribute)        \
  X(cuDevicePrimaryCtxGetState)     \
  X(cuDevicePrimaryCtxRetain)       \
  X(cuDeviceTotalMem)               \
  X(cuEventCreate)                  \
  X(cuEventDestroy)                 \
  X(cuEventQuery)                   \
  X(cuEventRecord)                  \
  X(cuEventSynchronize)             \
  X(cuGetErrorString)               \
  X(cuGraphAddEventRecordNode)      \
  X(cuInit)                         \
  X(cuLaunchHostFunc)               \
  X(cuLaunchKernelEx)               \
  X(cuFuncGetAttribute)             \
  X(cuMemAddressFree)               \
  X(cuMemAddressReserve)            \
  X(cuMemAlloc)                     \
  X(cuMemCreate)                    \
  X(cuMemExportToShareableHandle)   \
  X(cuMemFree)                      \
  X(cuMemGetAddressRange)           \
  X(cuMemHostGetDevicePointer)      \
  X(cuMemHostGetFlags)              \
  X(cuMemHostRegister)              \
  X(cuMemHostUnregister)            \
  X(cuMemImportFromShareableHandle) \
  X(cuMemMap)                       \
  X(cuMemRelease)                   \
  X(cuMemRetainAllocationHandle)    \
  X(cuMemSetAccess)                 \
  X(cuMemUnmap)                     \
  X(cuMemcpy2DAsync)                \
  X(cuMemcpyAsync)                  \
  X(cuMemsetD32Async)               \
  X(cuMemsetD8Async)                \
  X(cuModuleGetFunction)            \
  X(cuModuleGetGlobal)              \
  X(cuModuleLoadData)               \
  X(cuPointerGetAttribute)          \
  X(cuStreamBatchMemOp)             \
  X(cuStreamCreateWithPriority)     \
  X(cuStreamDestroy)                \
  X(cuStreamQuery)                  \
  X(cuStreamSynchronize)            \
  X(cuStreamWaitEvent)              \
  X(cuThreadExchangeStreamCaptureMode)

// A CUipcMemHandle, which the CPU target lacks.
struct IpcHandle {
  char bytes[64];
};

struct Driver {
#define SUNDOG_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  SUNDOG_DRIVER_CALLS(SUNDOG_DECLARE)
#undef SUNDOG_DECLARE
  // cuDeviceGetUuid_v2. The first version, which older headers choose, takes MIG instances for one.
  CUresult (*get_uuid)(CUuuid* uuid, CUdevice device);
  // These two are null before CUDA 12.
  CUresult (*cuLibraryGetModule)(CUmodule* module, void* library);
  CUresult (*get_stream_id)(CUstream stream, unsigned long long* id);
  // These four are all there from CUDA 12.4 on.
  CUresult (*cuFuncGetModule)(CUmodule* module, CUfunction function);
  CUresult (*cuModuleGetFunctionCount)(unsigned* count, CUmodule module);
  CUresult (*cuModuleEnumerateFunctions)(CUfunction* functions, unsigned count, CUmodule module);
  CUresult (*cuFuncLoad)(CUfunction function);
  CUresult (*cuCtxRecordEvent)(CUcontext context, CUevent event);  // null before CUDA 12.5
  // Null on the CPU target, which has no RDMA.
  CUresult (*flush_rdma_writes)(int target, int scope);
  // Null on the CPU target, none of whose memory says that it has such a handle.
  CUresult (*get_ipc_handle)(IpcHandle* handle, CUdeviceptr allocation);
  CUresult (*open_ipc_handle)(CUdeviceptr* allocation, IpcHandle handle, unsigned flags);
  CUresult (*close_ipc_handle)(CUdeviceptr allocation);
  // cuStreamGetCaptureInfo_v2, which every driver has, though later headers declare only v3.
  CUresult (*get_capture_info)(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                               CUgraph* graph, const CUgraphNode** dependencies,
                               std::size_t* count);
  // Likewise the first versions of cuGraphAddDependencies and cuGraphRemoveDependencies.
  using ChangeEdges = CUresult (*)(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   std::size_t count);
  ChangeEdges add_edges;
  ChangeEdges remove_edges;
};

// Loads and starts the driver the first time. Throws if there is none, or no GPU.
const Driver& driver();

// Loads kernels.cu into the current context, in the form that the driver runs.
CUmodule load_own_module();

// Throws "cannot <action>: <the driver's reason>" unless `result` is a success.
[[noreturn]] void fail_driver(CUresult result, std::string_view action);
inline void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) fail_driver(result, action);
}

inline CUdeviceptr device_pointer(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

inline char* host_pointer(CUdeviceptr address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// An attribute that the driver is too old to know is 0.
int attribute_of(CUdevice ordinal, int attribute);

// Zero if the driver does not know it.
template <class T>
T pointer_attribute(CUdeviceptr address, CUpointer_attribute attribute) {
  T value{};
  return driver().cuPointerGetAttribute(&value, attribute, address) == CUDA_SUCCESS ? value : T{};
}

// None for ordinary host memory, which CUDA does not know.
std::optional<CUmemorytype> memory_type_of(const void* address);

// Queues a long copy within GPU memory, and says whether it has. Channels would do a rank's copy
// for itself more slowly, while all its peers wait for them.
bool copy_by_driver(char* dest, const char* source, std::size_t bytes, CUstream stream);

// The id of the capture that a stream is in, if any.
std::optional<cuuint64_t> capture_of(CUstream stream);

// Makes a context current for a while: any thread may call Sundog, whatever GPU it has chosen.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) noexcept;
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_ = false;
};

// While a program captures a graph, CUDA refuses calls that allocate or wait, on any thread, and
// spoils the capture. This allows the calling thread such calls, for work that is in no graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// An event that keeps no time.
class OwnEvent {
 public:
  OwnEvent();
  OwnEvent(const OwnEvent&) = delete;
  OwnEvent& operator=(const OwnEvent&) = delete;
  ~OwnEvent();

  CUevent get() const { return event_; }
  void record(CUstream stream) const;
  // Later work on the stream waits for the latest record.
  void hold(CUstream stream, unsigned flags = CU_EVENT_WAIT_DEFAULT) const;
  // A context that has failed runs no kernel, so an error counts as complete.
  bool is_complete() const;

 private:
  CUevent event_ = nullptr;
};

// A stream that never waits for the program's default stream.
class OwnStream {
 public:
  enum Priority : std::int8_t { kUsual = 0, kHighest = -100 };  // the driver clamps it

  explicit OwnStream(Priority priority = kUsual);
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream();

  CUstream get() const { return stream_; }
  void synchronize() const;
  bool is_idle() const;

 private:
  CUstream stream_ = nullptr;
};

}  // namespace sundog::cuda
