// The operands of one thread, and where it puts what each operation makes of them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>

constexpr int kThreads = 512;
constexpr int kMostOperations = 1536;

struct Operands {
  float f[3];
  double d[3];
  unsigned u[3];
  unsigned long long l[2];
  unsigned short h[6];
  float near;  // between -3 and 3
};

struct Operation {
  char text[64];
  int bytes;
  int fraction_bits;  // 0 for an integer
  int ulps;           // by which two results may differ
  float margin;       // by which they may differ in any case
};

struct Results {
  int count;
  Operation operations[kMostOperations];
  std::uint64_t bits[kMostOperations][kThreads];
};

class Recorder {
 public:
  __device__ explicit Recorder(Results* results) : results_(results) {}
  __device__ ~Recorder() { results_->count = next_; }

  template <class T>
  __device__ void operator()(const char* text, T value, int ulps = 0, float margin = 0) {
    std::uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    store(bits, text, sizeof value, fraction_bits(&value), ulps, margin);
  }
  __device__ void operator()(const char* text, __half2 pair, int ulps = 0) {
    (*this)(text, pair.x, ulps);
    (*this)(text, pair.y, ulps);
  }
  __device__ void operator()(const char* text, __nv_bfloat162 pair, int ulps = 0) {
    (*this)(text, pair.x, ulps);
    (*this)(text, pair.y, ulps);
  }

 private:
  static __device__ int fraction_bits(const void* /*integer*/) { return 0; }
  static __device__ int fraction_bits(const __nv_bfloat16* /*value*/) { return 7; }
  static __device__ int fraction_bits(const __half* /*value*/) { return 10; }
  static __device__ int fraction_bits(const float* /*value*/) { return 23; }
  static __device__ int fraction_bits(const double* /*value*/) { return 52; }

  __device__ __noinline__ void store(std::uint64_t bits, const char* text, int bytes, int fraction,
                                     int ulps, float margin) {
    if (threadIdx.x == 0 && blockIdx.x == 0) {
      Operation& operation = results_->operations[next_] = {{}, bytes, fraction, ulps, margin};
      for (int i = 0; i < 63 && text[i] != '\0'; i++) operation.text[i] = text[i];
    }
    results_->bits[next_++][blockIdx.x * blockDim.x + threadIdx.x] = bits;
  }

  Results* results_;
  int next_ = 0;
};
