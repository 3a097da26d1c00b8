// How the two passes over a file find each other. The device pass becomes an *image*: a shared
// library that the host pass holds as data, and that is loaded once for each device. The host pass
// has a *stub* for each kernel and a *shadow* for each variable, by whose addresses programs name
// them.
#pragma once
#pragma GCC system_header

#include <stddef.h>

namespace sundog {
namespace cpu_cuda {

// A kernel or a variable. Its key and its size are the same in both passes.
struct Symbol {
  const char* key;
  void* address;
  size_t bytes;  // for a kernel, of its parameters
};

// The image's linker script gathers every variable whose name holds "sundog_record".
using Record = Symbol (*)();

// What a kernel's address in the image is. It takes the addresses of the arguments' bytes.
using Entry = void (*)(void* const* arguments);

struct Extent {
  size_t bytes;
  size_t alignment;
};

struct KernelTraits {
  const char* name;
  unsigned max_threads;
  const Extent* parameters;  // ends with one of no bytes
  bool is_checked;           // compiled with --check
};

// One source file. The relocatable ones of a program or a library are linked as they are loaded.
class Unit;
Unit* add_unit(const char* image, size_t bytes, bool is_relocatable) noexcept;

bool add_kernel(Unit* unit, Symbol stub, KernelTraits traits) noexcept;
void add_variable(Unit* unit, Symbol shadow) noexcept;
// The shadow is the only copy. What the image lists under its key is a pointer to be aimed at it.
void add_managed_variable(Unit* unit, Symbol shadow) noexcept;

// What the host pass has in place of a device function's body.
[[noreturn]] void refuse_host_call(const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE());

// One lives on a host thread while an algorithm of Thrust's runs there.
struct ThrustAlgorithm {
  ThrustAlgorithm();
  ThrustAlgorithm(const ThrustAlgorithm&) = delete;
  ThrustAlgorithm& operator=(const ThrustAlgorithm&) = delete;
  ~ThrustAlgorithm();
};

// What the host pass has at the start of a function whose device code differs.
void refuse_call_by_thrust(const char* file = __builtin_FILE(), int line = __builtin_LINE());

#if defined(__CUDA_ARCH__)
// What that pointer is said to start as. Nothing calls this.
void* unbound();

// A sanitizer takes thread-local storage that starts 16 bytes into a page for an old C library's,
// and crashes. This keeps the image's from starting there.
extern "C" {
__attribute__((used, weak, visibility("default"), aligned(64))) __thread char sundog_alignment;
}
#elif defined(__CUDACC__)
// The stand-in nvcc appends this, with the image.
static Unit* this_unit();
#endif

}  // namespace cpu_cuda
}  // namespace sundog
