// What the translator makes of kernels and launches. A launch is an ordinary call, so overloads,
// deduction and default arguments are the compiler's business:
//
//   scale<<<grid, block>>>(x, 2)        (Configuration(grid, block), scale(x, 2))
//
//   __global__ void scale(float* x, float by) {
//                                       if (!in_kernel()) return launch<..., scale>(..., x, by);
//     ...
//   }                                   reach_end();
//
// The host's call thus queues the kernel, and each CUDA thread's call runs its body.
#pragma once

#include <type_traits>
#include <utility>

#include "thread.h"

namespace sundog::cpu_cuda {

struct Shape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  bool is_cooperative;
};

// While it lives, it governs the kernel that this thread calls.
class Configuration {
 public:
  Configuration(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr)
      : Configuration(Shape{grid, block, shared_bytes, false}, stream) {}
  Configuration(const Shape& shape, cudaStream_t stream);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration();

  const Shape& shape() const { return shape_; }
  cudaStream_t stream() const { return stream_; }

 private:
  Shape shape_;
  cudaStream_t stream_;
  const Configuration* outer_;  // an argument of one launch may make another
};

// A kernel with copies of its arguments.
class Call {
 public:
  virtual ~Call() = default;
  virtual void run() const = 0;
};

// Calls a kernel with an array of pointers to its arguments, as cudaLaunchKernel gets them.
using Unpacker = void (*)(const void* kernel, void** arguments);

bool add_kernel(const void* kernel, Unpacker unpacker, unsigned max_threads) noexcept;

// Takes over `call`. An error is left for cudaGetLastError.
void submit(const void* kernel, const char* name, unsigned max_threads, const Call* call);

template <class Signature>
struct Caller;

template <class... Parameters>
struct Caller<void(Parameters...)> {
  using Kernel = void (*)(Parameters...);

  static const Call* bind(Kernel kernel, const std::decay_t<Parameters>&... arguments) {
    return wrap([=] { kernel(arguments...); });
  }

  static void unpack(const void* kernel, void** arguments) {
    spread((Kernel)kernel, arguments, std::index_sequence_for<Parameters...>());
  }

 private:
  template <class Closure>
  static const Call* wrap(const Closure& closure) {
    struct Bound final : Call {
      explicit Bound(const Closure& original) : copy(original) {}
      void run() const override { copy(); }
      Closure copy;
    };
    return new Bound(closure);
  }

  template <size_t... I>
  static void spread(Kernel kernel, [[maybe_unused]] void** arguments, std::index_sequence<I...>) {
    kernel(*static_cast<std::decay_t<Parameters>*>(arguments[I])...);
  }
};

// The arguments of __launch_bounds__, of which only the first limits a launch.
constexpr unsigned max_threads(unsigned threads = 1024, unsigned /*blocks*/ = 0,
                               unsigned /*cluster_blocks*/ = 0) {
  return threads;
}

template <class Signature, Signature* kKernel, unsigned kMaxThreads>
inline const bool is_known = add_kernel((const void*)kKernel, Caller<Signature>::unpack,
                                        kMaxThreads);

#ifdef SUNDOG_CHECK
// Tells the race checker that the kernel about to be submitted was compiled with --check.
extern "C" void sundog_check_launch();
#endif

// Out of line and by value, so that the kernel's parameters can stay in registers.
template <class Signature, Signature* kKernel, unsigned kMaxThreads, class... Arguments>
[[gnu::noinline, gnu::cold]] void launch(const char* name, Arguments... arguments) {
  static_cast<void>(&is_known<Signature, kKernel, kMaxThreads>);
#ifdef SUNDOG_CHECK
  sundog_check_launch();
#endif
  submit((const void*)kKernel, name, kMaxThreads, Caller<Signature>::bind(kKernel, arguments...));
}

}  // namespace sundog::cpu_cuda
