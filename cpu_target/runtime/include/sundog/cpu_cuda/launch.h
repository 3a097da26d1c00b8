// What the translator makes of kernels and launches. A launch is an ordinary call, so overloads,
// deduction and default arguments are the compiler's business:
//
//   scale<<<grid, block>>>(x, 2)       (Configuration(grid, block), scale(x, 2))
//
// In the host pass the kernel's body is only `launch<..., scale>(x, by)`, which queues the bytes of
// its arguments. The device pass keeps the body, and lists it in the image under the same key.
#pragma once
#pragma GCC system_header

#include <type_traits>
#include <typeinfo>

#include "image.h"
#include "thread.h"

namespace sundog {
namespace cpu_cuda {

struct Shape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  bool is_cooperative;
};

// While it lives, it governs the kernel that this thread calls.
class Configuration {
 public:
  Configuration(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t handle = nullptr);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration();

  const Shape shape;
  const cudaStream_t stream;

 private:
  const Configuration* outer_;  // an argument of one launch may make another
};

// Under the latest Configuration. An error is left for cudaGetLastError.
void submit(const void* stub, const void* const* arguments);

// The arguments of __launch_bounds__, of which only the first limits a launch.
constexpr unsigned max_threads(unsigned threads = 1024, unsigned /*blocks*/ = 0,
                               unsigned /*cluster_blocks*/ = 0) {
  return threads;
}

// `Tag` is a class inside the kernel, so its mangled name tells even one lambda's from another's.
template <class Tag>
const char* key_of() {
#ifdef __cpp_rtti
  return typeid(Tag).name();
#else
  return __PRETTY_FUNCTION__;
#endif
}

// Where the C++ ABI passes a parameter in registers or on the stack, it is read from the bytes.
template <class T, bool = std::is_trivially_destructible<T>::value&&
                              std::is_trivially_move_constructible<T>::value &&
                          (std::is_trivially_copy_constructible<T>::value ||
                           !std::is_copy_constructible<T>::value)>
struct Argument {
  using Stored = typename std::remove_cv<T>::type;
  using Passed = T;
  using Source =
      typename std::conditional<std::is_copy_constructible<T>::value, const T&, T&&>::type;

  explicit Argument(void* stored) : bytes(stored) {}
  Source passed() { return static_cast<Source>(*static_cast<T*>(bytes)); }
  void* bytes;
};

// Any other is passed as the address of an object that the caller makes and destroys. CUDA runs no
// constructor or destructor for it, so each thread gets a copy of the bytes.
template <class T>
struct Argument<T, false> {
  using Stored = T;
  using Passed = void*;

  explicit Argument(void* stored) { __builtin_memcpy(copy, stored, sizeof copy); }
  void* passed() { return copy; }
  alignas(T) char copy[sizeof(T)];
};

template <class T>
struct Argument<T&, true> : Argument<T*> {
  using Argument<T*>::Argument;
};

template <size_t... Index>
struct Indices {};
template <size_t kCount, size_t... Index>
struct IndicesBelow : IndicesBelow<kCount - 1, kCount - 1, Index...> {};
template <size_t... Index>
struct IndicesBelow<0, Index...> : Indices<Index...> {};

#ifdef SUNDOG_CHECK
constexpr bool kIsChecked = true;
#else
constexpr bool kIsChecked = false;
#endif

#ifdef __CUDACC__
// Unnamed, since each file has an image of its own.
namespace {

template <class Signature, Signature* kKernel, class Tag>
struct Kernel;

template <class... Parameters, void (*kKernel)(Parameters...), class Tag>
struct Kernel<void(Parameters...), kKernel, Tag> {
#ifdef __CUDA_ARCH__
  template <size_t... Index>
  static void call(void* const* arguments, Indices<Index...> /*indices*/) {
    using Callee = void (*)(typename Argument<Parameters>::Passed...);
    reinterpret_cast<Callee>(kKernel)(Argument<Parameters>(arguments[Index]).passed()...);
  }

  static void enter(void* const* arguments) {
    call(arguments, IndicesBelow<sizeof...(Parameters)>());
  }

  static Symbol describe() { return {key_of<Tag>(), (void*)enter, parameter_bytes()}; }
  __attribute__((used)) static Record sundog_record;
#else
  // A launch from a static constructor may come before `is_added` has been made.
  static bool add() {
    static const Extent extents[] = {{sizeof(typename Argument<Parameters>::Stored),
                                      alignof(typename Argument<Parameters>::Stored)}...,
                                     {0, 0}};
    static const bool once =
        add_kernel(this_unit(), {key_of<Tag>(), (void*)kKernel, parameter_bytes()},
                   {Tag::name(), Tag::max_threads(), extents, kIsChecked});
    return once;
  }
  static const bool is_added;

  template <class T>
  static const void* bytes_of(T& value, void*& pointer, bool is_reference) {
    pointer = (void*)__builtin_addressof(value);
    return is_reference ? &pointer : pointer;
  }

  template <size_t... Index, class... Values>
  static void launch_indexed(Indices<Index...> /*indices*/, Values&... values) {
    void* pointers[sizeof...(Index) + 1];
    const void* const arguments[] = {
        bytes_of(values, pointers[Index], std::is_reference<Parameters>::value)..., nullptr};
    submit((const void*)kKernel, arguments);
  }

  template <class... Values>
  static void launch(Values&... values) {
    if (is_added || add()) launch_indexed(IndicesBelow<sizeof...(Values)>(), values...);
  }
#endif

  static size_t parameter_bytes() {
    const size_t sizes[] = {sizeof(typename Argument<Parameters>::Stored)..., 0};
    size_t total = 0;
    for (const size_t size : sizes) total += size;
    return total;
  }
};

template <class... Parameters, void (*kKernel)(Parameters...), class Tag>
#ifdef __CUDA_ARCH__
__attribute__((used)) Record Kernel<void(Parameters...), kKernel, Tag>::sundog_record = describe;
#else
const bool Kernel<void(Parameters...), kKernel, Tag>::is_added = add();
#endif

}  // namespace
#endif

}  // namespace cpu_cuda
}  // namespace sundog
