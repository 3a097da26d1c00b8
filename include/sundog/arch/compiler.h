#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The architecture in the device pass for a real GPU. The CPU target's takes the portable code.
#if defined(__CUDA_ARCH__) && !defined(SUNDOG_CPU_TARGET)
#define SUNDOG_GPU_ARCH __CUDA_ARCH__
#endif

// Code written for any group is compiled for the GPU by a CUDA compiler and for the CPU by any
// other. It is always inlined into kernels, so that constant arguments prune it.
#ifdef __CUDACC__
#define SUNDOG_INLINE __device__ __forceinline__
#define SUNDOG_ANYWHERE __host__ __device__ __forceinline__
#else
#define SUNDOG_INLINE inline
#define SUNDOG_ANYWHERE inline
#endif

// A rare path is kept apart as a call. Not so in relocatable code, where a call follows a fixed
// convention that leaves half of the registers unused: a kernel of 1,024 threads would not launch.
#if defined(__CUDACC_RDC__)
#define SUNDOG_APART __device__ __forceinline__
#elif defined(__CUDACC__)
#define SUNDOG_APART __device__ __noinline__
#else
#define SUNDOG_APART
#endif

// SUNDOG_LAMBDA marks a large lambda: left as a call, it would put all that it captures in memory.
#ifdef SUNDOG_GPU_ARCH
#define SUNDOG_LAMBDA __attribute__((always_inline))
#define SUNDOG_UNROLL _Pragma("unroll")
#define SUNDOG_NO_UNROLL _Pragma("unroll 1")
#else
#define SUNDOG_LAMBDA
#define SUNDOG_UNROLL
#define SUNDOG_NO_UNROLL
#endif

namespace sundog::arch {

template <class T>
SUNDOG_ANYWHERE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SUNDOG_INLINE constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
SUNDOG_INLINE constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

SUNDOG_INLINE std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// The bytes of `from` as a `To`, cut or padded with zeros. All of our targets are little-endian.
template <class To, class From>
SUNDOG_ANYWHERE To bits_as(const From& from) {
  To to{};
  memcpy(static_cast<void*>(&to), &from, lesser(sizeof to, sizeof from));
  return to;
}

// Up to 8 bytes at any address, as the low ones of a word. The loads are all issued at once.
[[maybe_unused]] static SUNDOG_APART std::uint64_t load_ragged(const char* from, unsigned bytes) {
  if ((address_of(from) | bytes) % 4 == 0) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(from);
    return words[0] | std::uint64_t{words[bytes / 8]} << 32;
  }
  std::uint64_t word = 0;
  SUNDOG_UNROLL
  for (unsigned i = 0; i < 8; i++) {
    word |= std::uint64_t{static_cast<unsigned char>(from[lesser(i, bytes - 1)])} << 8 * i;
  }
  return word;
}

[[maybe_unused]] static SUNDOG_APART void store_ragged(char* to, unsigned bytes,
                                                       std::uint64_t word) {
  if ((address_of(to) | bytes) % 4 == 0) {
    auto* words = reinterpret_cast<std::uint32_t*>(to);
    words[0] = static_cast<std::uint32_t>(word);
    if (bytes == 8) words[1] = static_cast<std::uint32_t>(word >> 32);
    return;
  }
  // Up to the next aligned word, then down again: at most four stores are made.
  const auto store_if = [&](bool is_due, auto zero) {
    if (!is_due || bytes < sizeof zero) return;
    *reinterpret_cast<decltype(zero)*>(to) = static_cast<decltype(zero)>(word);
    to += sizeof zero;
    bytes -= sizeof zero;
    word >>= 8 * sizeof zero;
  };
  store_if(address_of(to) % 2 != 0, std::uint8_t{});
  store_if(address_of(to) % 4 != 0, std::uint16_t{});
  store_if(true, std::uint32_t{});
  store_if(true, std::uint16_t{});
  store_if(true, std::uint8_t{});
}

// Calls `use` with a zero of the unsigned type that has `width` bytes: 1, 2, 4 or 8.
template <class Use>
SUNDOG_INLINE auto with_word(std::size_t width, Use use) {
  if (width == 8) return use(std::uint64_t{});
  if (width == 4) return use(std::uint32_t{});
  if (width == 2) return use(std::uint16_t{});
  return use(std::uint8_t{});
}

}  // namespace sundog::arch
