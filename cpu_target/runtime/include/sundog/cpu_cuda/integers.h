// CUDA's intrinsics on whole integers.
#pragma once
#pragma GCC system_header

#include <limits.h>

#include "thread.h"

// Operands of mixed signs compare as unsigned.
#define SUNDOG_ORDERED(A, B, Result)                                                    \
  inline Result min(A a, B b) { return (Result)b < (Result)a ? (Result)b : (Result)a; } \
  inline Result max(A a, B b) { return (Result)a < (Result)b ? (Result)b : (Result)a; }
#define SUNDOG_EXTREMA(T)                   \
  SUNDOG_ORDERED(T, T, T)                   \
  SUNDOG_ORDERED(T, unsigned T, unsigned T) \
  SUNDOG_ORDERED(unsigned T, T, unsigned T) \
  SUNDOG_ORDERED(unsigned T, unsigned T, unsigned T)
SUNDOG_EXTREMA(int)
SUNDOG_EXTREMA(long)
SUNDOG_EXTREMA(long long)
#undef SUNDOG_EXTREMA
#undef SUNDOG_ORDERED

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline unsigned short __nv_bswap16(unsigned short bytes) { return __builtin_bswap16(bytes); }
inline unsigned __nv_bswap32(unsigned bytes) { return __builtin_bswap32(bytes); }
inline unsigned long long __nv_bswap64(unsigned long long bytes) {
  return __builtin_bswap64(bytes);
}

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; i++) reversed = reversed << 1 | (bits >> i & 1);
  return reversed;
}
inline unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }

// The place of the nth bit that is set, from `base` up, or down if n is negative.
inline unsigned __fns(unsigned bits, unsigned base, int n) {
  if (n == 0) return base < 32 && (bits >> base & 1) != 0 ? base : ~0U;
  const int step = n < 0 ? -1 : 1;
  for (unsigned place = base; place < 32; place += step) {
    if ((bits >> place & 1) != 0 && (n -= step) == 0) return place;
  }
  return ~0U;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint64_t picked = 0;
  for (unsigned i = 0; i < 4; i++) picked |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t{a} * b >> 64;
}
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mul24(int a, int b) {
  return int64_t{(int)((unsigned)a << 8) >> 8} * ((int)((unsigned)b << 8) >> 8);
}

inline int __hadd(int a, int b) { return (int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t{a} + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t{a} + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t{a} + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }
