// The calls that kernels can make. Each translation unit has its own copy of the job's state, which
// the library fills in, so nothing needs device linking.
#pragma once

// The headers below use some syntax of C++17, which compilers take in C++14 with a warning.
#if __cplusplus < 201703L
#pragma GCC system_header
#pragma nv_diagnostic push
#pragma nv_diag_suppress 2912, 2918, 3033, 3356
#endif

#include "sundog/device/caller.h"
#include "sundog/nvshmem/host.h"
#include "sundog/nvshmem/verbs.h"
#ifdef SUNDOG_CHECK
#include "sundog/device/checked_caller.h"
#endif

#if defined(SUNDOG_GPU_ARCH) && SUNDOG_GPU_ARCH < 700
#error "Sundog needs compute capability 7.0 or later; give nvcc -arch=native, or -arch=sm_70 and up"
#endif

static __constant__ sundog::device::KernelState sundog_kernel_state;

namespace sundog::nvshmem {

// Unnamed, or the linker would keep one unit's registrar, and the others would read zeros.
namespace {

// By this the library finds the unit's other kernels.
#ifdef SUNDOG_CPU_TARGET
cudaError_t find_any_kernel(void** /*kernel*/) { return cudaSuccess; }
#else
__global__ void anchor() {}

cudaError_t find_any_kernel(void** kernel) {
  return cudaGetFuncBySymbol(reinterpret_cast<cudaFunction_t*>(kernel),
                             reinterpret_cast<const void*>(anchor));
}
#endif

class Registrar {
 public:
  Registrar() {
    sundog_nvshmem_add_unit(SUNDOG_ABI_VERSION, SUNDOG_VERSION_STRING, upload);
    if (device::kChecksAll) sundog_nvshmem_list_extents();
#ifdef SUNDOG_CHECK
    check::add_checked_unit();
#endif
  }
  ~Registrar() { sundog_nvshmem_remove_unit(upload); }

 private:
  static int upload(const void* state, void** any_kernel) {
    cudaError_t error = cudaMemcpyToSymbol(sundog_kernel_state, state, sizeof(device::KernelState));
    if (error == cudaSuccess) error = cudaStreamSynchronize(nullptr);
    // The program must not take an error here for its own.
    if (error != cudaSuccess || find_any_kernel(any_kernel) != cudaSuccess) cudaGetLastError();
    return error;
  }
};

const Registrar registrar;

}  // namespace
}  // namespace sundog::nvshmem

#ifdef SUNDOG_CHECK
#define SUNDOG_DEVICE_CALLER sundog::device::CheckedDeviceCaller<Group>
#define SUNDOG_DEVICE_CALL(name) sundog::check::called_here(name)
#define SUNDOG_WRAPPER SUNDOG_AT_CALLERS_LINE static
#else
#define SUNDOG_DEVICE_CALLER sundog::device::DeviceCaller<Group>
#define SUNDOG_DEVICE_CALL(name) name
#define SUNDOG_WRAPPER static
#endif

// These are templates only so that the compiler skips the thousands that a program does not use.
#define SUNDOG_IN_KERNEL(result, symbol, arguments, ...)                           \
  return static_cast<result>(sundog::nvshmem::Verbs<SUNDOG_DEVICE_CALLER>(         \
                                 sundog_kernel_state, SUNDOG_DEVICE_CALL(#symbol)) \
                                 .__VA_ARGS__ arguments)

#ifdef __CUDA_ARCH__
#define SUNDOG_HERE SUNDOG_IN_KERNEL
#else
#define SUNDOG_HERE(result, symbol, arguments, ...) return sundog_nvshmem_host::symbol arguments
#endif

#define SUNDOG_THREAD_CALL(result, symbol, parameters, ...) \
  template <class Group = sundog::arch::Thread>             \
  SUNDOG_WRAPPER SUNDOG_ANYWHERE result symbol parameters { \
    SUNDOG_HERE(result, symbol, __VA_ARGS__);               \
  }
#define SUNDOG_GROUP_CALL(Kind, result, symbol, parameters, ...) \
  template <class Group = sundog::arch::Kind>                    \
  SUNDOG_WRAPPER SUNDOG_INLINE result symbol parameters {        \
    SUNDOG_IN_KERNEL(result, symbol, __VA_ARGS__);               \
  }
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include "sundog/nvshmem/calls.inc"

#if __cplusplus < 201703L
#pragma nv_diagnostic pop
#endif
