// How an error travels from where it is found to the call that returns it.
#pragma once

#include <utility>

#include "cuda.h"
#include "cuda_runtime_api.h"

namespace sundog::cpu_cuda {

struct Failure {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Failure{code};
}

// Where a call is to put a result.
template <class T>
T& out(T* result) {
  require(result != nullptr);
  return *result;
}

// What cudaGetLastError will return to this thread.
cudaError_t& last_error();

cudaError_t code_of_current_exception() noexcept;

// Runs the body of a runtime call.
template <class Body>
cudaError_t runtime_call(Body body) noexcept {
  try {
    body();
    return cudaSuccess;
  } catch (...) {
    const cudaError_t code = code_of_current_exception();
    if (code != cudaErrorNotReady) last_error() = code;
    return code;
  }
}

// Runs the body of a driver call. It may use runtime calls, but leaves no trace of their errors.
template <class Body>
CUresult driver_call(Body body) noexcept {
  const cudaError_t before = last_error();
  const cudaError_t code = runtime_call(std::move(body));
  last_error() = before;
  // The codes that only the runtime has are all kinds of invalid value.
  const bool is_shared = code <= cudaErrorCudartUnloading || code >= cudaErrorNoDevice;
  return is_shared ? static_cast<CUresult>(code) : CUDA_ERROR_INVALID_VALUE;
}

inline void check(cudaError_t code) { require(code == cudaSuccess, code); }

}  // namespace sundog::cpu_cuda
