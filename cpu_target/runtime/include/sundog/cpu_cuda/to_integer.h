// How a GPU converts a floating-point number to an integer.
#pragma once
#pragma GCC system_header

#include <type_traits>

#include "../../driver_types.h"

namespace sundog {
namespace cpu_cuda {

// It saturates. NaN gives 0, unless either type has 64 bits: then only the highest bit is set.
template <class Integer, class Float>
Integer to_integer(Float value, cudaRoundMode mode) {
  const int bits = 8 * sizeof(Integer);
  const Integer highest_bit = (Integer)(1ULL << (bits - 1));
  if (__builtin_isnan(value)) return sizeof(Integer) == 8 || sizeof(Float) == 8 ? highest_bit : 0;
  const double whole = mode == cudaRoundNearest  ? __builtin_nearbyint(value)
                       : mode == cudaRoundZero   ? __builtin_trunc(value)
                       : mode == cudaRoundPosInf ? __builtin_ceil(value)
                                                 : __builtin_floor(value);
  const Integer least = std::is_signed<Integer>::value ? highest_bit : 0;
  if (whole <= least) return least;
  return whole >= least + 2.0 * (1ULL << (bits - 1)) ? (Integer)~least : (Integer)whole;
}

}  // namespace cpu_cuda
}  // namespace sundog

// Has `Define(suffix, mode, ...)` define a function for each of CUDA's ways to round.
#define SUNDOG_EACH_ROUNDING(Define, ...)                                            \
  Define(_rn, cudaRoundNearest, __VA_ARGS__) Define(_rz, cudaRoundZero, __VA_ARGS__) \
      Define(_ru, cudaRoundPosInf, __VA_ARGS__) Define(_rd, cudaRoundMinInf, __VA_ARGS__)
