// The calls in which threads of a block or a warp meet, and those that pass time.
#pragma once
#pragma GCC system_header

#include "thread.h"

#define SUNDOG_CALLER sundog::cpu_cuda::SourceLine where = sundog::cpu_cuda::SourceLine()

inline void __syncthreads(SUNDOG_CALLER) { sundog::cpu_cuda::sync_block(false, where); }

inline int __syncthreads_count(int vote, SUNDOG_CALLER) {
  return static_cast<int>(sundog::cpu_cuda::sync_block(vote != 0, where));
}

inline int __syncthreads_or(int vote, SUNDOG_CALLER) {
  return __syncthreads_count(vote, where) != 0;
}

inline int __syncthreads_and(int vote, SUNDOG_CALLER) { return !__syncthreads_or(!vote, where); }

inline unsigned __activemask(SUNDOG_CALLER) { return sundog::cpu_cuda::converged_lanes(where); }

inline void __syncwarp(unsigned mask = ~0U) { sundog::cpu_cuda::sync_warp(mask, 0, 0, nullptr); }

namespace sundog {
namespace cpu_cuda {

inline unsigned lowest_lane(unsigned lanes) { return static_cast<unsigned>(__builtin_ctz(lanes)); }

// The value of lane `source` among this lane's `width`, or its own if that is not one of them.
template <class T>
T shuffle(unsigned mask, T value, long long source, int width) {
  static_assert(sizeof value <= sizeof(uint64_t), "a shuffle moves at most 8 bytes");
  const unsigned first = lane() & ~static_cast<unsigned>(width - 1);
  const bool is_inside = source >= 0 && source < width;
  const auto pick = [](const Lanes& lanes, unsigned me) {
    const unsigned from = lanes.operands[me];
    return lanes.values[(lanes.present >> from & 1) != 0 ? from : me];
  };
  return same_bits<T>(sync_warp(mask, same_bits<uint64_t>(value),
                                is_inside ? first + static_cast<unsigned>(source) : lane(), pick));
}

inline long long lane_among(int width) { return lane() & static_cast<unsigned>(width - 1); }

// The lanes that brought the value `wanted`.
inline uint64_t lanes_with(const Lanes& lanes, uint64_t wanted) {
  unsigned found = 0;
  for (unsigned rest = lanes.present; rest != 0; rest &= rest - 1) {
    if (lanes.values[lowest_lane(rest)] == wanted) found |= 1U << lowest_lane(rest);
  }
  return found;
}

template <class Rule, class T>
T reduce_lanes(unsigned mask, T value) {
  const auto fold = [](const Lanes& lanes, unsigned me) {
    T total = same_bits<T>(lanes.values[me]);
    for (unsigned rest = lanes.present & ~(1U << me); rest != 0; rest &= rest - 1) {
      total = Rule::combine(total, same_bits<T>(lanes.values[lowest_lane(rest)]));
    }
    return same_bits<uint64_t>(total);
  };
  return same_bits<T>(sync_warp(mask, same_bits<uint64_t>(value), 0, fold));
}

}  // namespace cpu_cuda
}  // namespace sundog

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return sundog::cpu_cuda::shuffle(mask, value, source & (width - 1), width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return sundog::cpu_cuda::shuffle(mask, value,
                                   sundog::cpu_cuda::lane_among(width) - delta % warpSize, width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return sundog::cpu_cuda::shuffle(mask, value,
                                   sundog::cpu_cuda::lane_among(width) + delta % warpSize, width);
}

// Unlike the others, this may read from an earlier group of `width` lanes, though not a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const auto me = static_cast<int>(sundog::cpu_cuda::lane());
  const int partner = (me ^ bits) & (warpSize - 1);
  return __shfl_sync(mask, value, partner <= (me | (width - 1)) ? partner : me);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  using namespace sundog::cpu_cuda;
  const auto ayes = [](const Lanes& lanes, unsigned /*me*/) { return lanes_with(lanes, 1); };
  return static_cast<unsigned>(sync_warp(mask, vote != 0, 0, ayes));
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
inline int __uni_sync(unsigned mask, int vote) {
  return __all_sync(mask, vote) | __all_sync(mask, !vote);
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  using namespace sundog::cpu_cuda;
  const auto alike = [](const Lanes& lanes, unsigned me) {
    return lanes_with(lanes, lanes.values[me]);
  };
  return static_cast<unsigned>(sync_warp(mask, same_bits<uint64_t>(value), 0, alike));
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* are_alike) {
  const unsigned alike = __match_any_sync(mask, value);
  *are_alike = alike == __ballot_sync(mask, 1);
  return *are_alike ? mask : 0;
}

#define SUNDOG_WARP_REDUCTION(name, T, expression)            \
  inline T __reduce_##name##_sync(unsigned mask, T value) {   \
    struct Rule {                                             \
      static T combine(T a, T b) { return expression; }       \
    };                                                        \
    return sundog::cpu_cuda::reduce_lanes<Rule>(mask, value); \
  }
SUNDOG_WARP_REDUCTION(add, unsigned, a + b)
SUNDOG_WARP_REDUCTION(add, int, static_cast<int>(static_cast<long long>(a) + b))
SUNDOG_WARP_REDUCTION(min, unsigned, b < a ? b : a)
SUNDOG_WARP_REDUCTION(min, int, b < a ? b : a)
SUNDOG_WARP_REDUCTION(max, unsigned, a < b ? b : a)
SUNDOG_WARP_REDUCTION(max, int, a < b ? b : a)
SUNDOG_WARP_REDUCTION(and, unsigned, (a & b))
SUNDOG_WARP_REDUCTION(or, unsigned, a | b)
SUNDOG_WARP_REDUCTION(xor, unsigned, a ^ b)
#undef SUNDOG_WARP_REDUCTION

[[noreturn]] inline void __trap() { sundog::cpu_cuda::trap(); }

[[noreturn]] inline void __brkpt() { __trap(); }

// Hints, and marks for a profiler. A kernel here never starts before the one that it follows has
// ended.
inline void __prof_trigger(int /*counter*/) {}
inline void __assume(bool /*fact*/) {}
#ifndef __clang__
inline void __builtin_assume(bool /*fact*/) {}
#endif
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

inline long long clock64() { return static_cast<long long>(sundog::cpu_cuda::nanoseconds()); }

inline void __nanosleep(unsigned duration) {
  const long long end = clock64() + duration;
  do {
    sundog::cpu_cuda::keep_waiting(1);
  } while (clock64() < end);
}
