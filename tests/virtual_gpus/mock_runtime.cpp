// As much of libcudart as the tests use, for the version MAJOR. Like the real one it opens the
// driver by name, and gives a thread without a context the primary one of GPU 0.
#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "api/virtual_gpus/abi.h"

using namespace sundog::virtual_gpus;

namespace {

thread_local int last_error = kSuccess;

// So that every function starts as NVIDIA's do, which a static runtime's hooks depend on.
[[gnu::always_inline]] inline void push_registers() {
#ifdef __x86_64__
  asm("" ::: "rbx", "r12", "r13", "r14", "r15");
#endif
}

void* find_in_driver(const char* name) {
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = dlvsym(library, name, "none");  // only since a runtime is known by this import
  void* look_up = dlsym(library, "cuGetProcAddress_v2");
  using LookUp = int (*)(const char*, void**);
  reinterpret_cast<LookUp>(look_up)("cuGetProcAddress", &look_up);
  reinterpret_cast<LookUp>(look_up)(name, &function);
  return function;
}

template <class... Arguments>
[[gnu::always_inline]] inline int driver(const char* name, Arguments... arguments) {
  push_registers();
  const int status = reinterpret_cast<int (*)(Arguments...)>(find_in_driver(name))(arguments...);
  if (status != kSuccess) last_error = status;
  return status;
}

[[gnu::always_inline]] inline int choose(int ordinal) {
  Context context = nullptr;
  const int status = driver("cuDevicePrimaryCtxRetain", &context, ordinal);
  return status != kSuccess ? status : driver("cuCtxSetCurrent", context);
}

bool has_context() {
  Context context = nullptr;
  driver("cuCtxGetCurrent", &context);
  return context != nullptr;
}

}  // namespace

extern "C" {

int cudaRuntimeGetVersion(int* version) {
  *version = 1000 * MAJOR;
  return kSuccess;
}

int cudaGetLastError() { return std::exchange(last_error, kSuccess); }
int cudaGetDeviceCount(int* count) { return driver("cuDeviceGetCount", count); }
int cudaSetDevice(int ordinal) { return choose(ordinal); }
int cudaPeekAtLastError() { return last_error; }
int cudaDeviceReset() { return driver("cuDevicePrimaryCtxReset", 0); }
int cudaDeviceEnablePeerAccess() {
  push_registers();
  return kInvalidDevice;
}

int cudaGetDevice(int* ordinal) {
  *ordinal = 0;
  return has_context() ? driver("cuCtxGetDevice", ordinal) : kSuccess;
}

int cudaGetDeviceProperties(char* properties, int ordinal) {
  constexpr auto kOffsets = DevicePropertyOffsets::of(MAJOR);
  driver("cuDeviceGetUuid_v2", properties + kOffsets.uuid, ordinal);
  driver("cuDeviceTotalMem_v2", properties + kOffsets.total_memory, ordinal);
  return driver("cuDeviceGetAttribute", properties + kOffsets.multiprocessor_count,
                kMultiprocessorCount, ordinal);
}

int cudaMalloc(Address* address, std::size_t bytes) {
  if (!has_context()) choose(0);
  return driver("cuMemAlloc_v2", address, bytes);
}

int cudaMallocPitch(Address* address, std::size_t* pitch, std::size_t width, std::size_t height) {
  *pitch = width;
  return driver("cuMemAlloc_v2", address, width * height);
}

int cudaMalloc3D(PitchedPointer* box, Extent extent) {
  push_registers();
  return cudaMallocPitch(&box->address, &box->pitch, extent.width, extent.height * extent.depth);
}

int cudaMallocAsync(Address* address, std::size_t bytes) {
  return driver("cuMemAlloc_v2", address, bytes);
}

int cudaFree(Address address) { return driver("cuMemFree_v2", address); }
int cudaFreeAsync(Address address) { return driver("cuMemFree_v2", address); }

int cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return driver("cuMemGetInfo_v2", free, total);
}

int cudaPointerGetAttributes(PointerAttributes* attributes, Address address) {
  return driver("cuPointerGetAttribute", &attributes->ordinal, kOrdinalOfPointer, address);
}

int cudaMemPrefetchAsync(Address /*address*/, std::size_t /*bytes*/, Location where) {
  int device = 0;
  return driver("cuDeviceGet", &device, MAJOR < 13 ? where.type : where.id);
}

int cudaLaunchKernel(Kernel kernel, Dimensions grid, void** arguments, Stream stream) {
  return driver("cuLaunchKernel", kernel, grid.x, grid.y, grid.z, 1U, 1U, 1U, 0U, stream, arguments,
                nullptr);
}

int cudaLaunchCooperativeKernel(Kernel kernel, unsigned blocks) {
  return driver("cuLaunchCooperativeKernel", kernel, blocks, 1U, 1U, 1U, 1U, 1U, 0U, nullptr,
                nullptr);
}

int cudaGraphAddKernelNode(Context* node, const KernelNode* what) {
  return driver("cuGraphAddKernelNode", node, nullptr, nullptr, nullptr, what);
}

int cudaGraphExecNodeSetParams(Context node, const AnyNode* what) {
  return driver("cuGraphExecNodeSetParams", nullptr, node, what);
}

int cudaGraphInstantiate() { return driver("cuGraphInstantiateWithFlags"); }
int cudaLibraryUnload() { return driver("cuLibraryUnload", nullptr); }

int cudaGetDriverEntryPointByVersion(const char* name, void** function) {
  return driver("cuGetProcAddress_v2", name, function);
}
}
