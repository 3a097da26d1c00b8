/* int2, float4 and the like, with CUDA's sizes and alignments, and dim3. */
#pragma once
#pragma GCC system_header
#define __VECTOR_TYPES_H__

/* clang-format off */
#define SUNDOG_VECTORS(name, T)                                                                    \
  typedef struct name##1 { T x; } name##1;                                                         \
  typedef struct __attribute__((aligned(2 * sizeof(T)))) name##2 { T x, y; } name##2;              \
  typedef struct name##3 { T x, y, z; } name##3;                                                   \
  typedef struct __attribute__((aligned(sizeof(T) < 4 ? 4 * sizeof(T) : 16))) name##4 {            \
    T x, y, z, w;                                                                                  \
  } name##4;                                                                                       \
  static inline name##1 make_##name##1(T x) { name##1 v = {x}; return v; }                         \
  static inline name##2 make_##name##2(T x, T y) { name##2 v = {x, y}; return v; }                 \
  static inline name##3 make_##name##3(T x, T y, T z) { name##3 v = {x, y, z}; return v; }         \
  static inline name##4 make_##name##4(T x, T y, T z, T w) { name##4 v = {x, y, z, w}; return v; }
/* clang-format on */

SUNDOG_VECTORS(char, signed char)
SUNDOG_VECTORS(uchar, unsigned char)
SUNDOG_VECTORS(short, short)
SUNDOG_VECTORS(ushort, unsigned short)
SUNDOG_VECTORS(int, int)
SUNDOG_VECTORS(uint, unsigned)
SUNDOG_VECTORS(long, long)
SUNDOG_VECTORS(ulong, unsigned long)
SUNDOG_VECTORS(longlong, long long)
SUNDOG_VECTORS(ulonglong, unsigned long long)
SUNDOG_VECTORS(float, float)
SUNDOG_VECTORS(double, double)
#undef SUNDOG_VECTORS

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
#endif
} dim3;
