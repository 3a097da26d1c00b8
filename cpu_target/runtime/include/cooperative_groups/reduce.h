// Reductions over the lanes of a tile or a coalesced group.
#pragma once
#pragma GCC system_header

#include "../cooperative_groups.h"

#ifdef __CUDACC__
namespace cooperative_groups {

#define SUNDOG_OPERATOR(name, expression)               \
  template <class T>                                    \
  struct name {                                         \
    T operator()(T a, T b) const { return expression; } \
  }
SUNDOG_OPERATOR(plus, a + b);
SUNDOG_OPERATOR(less, b < a ? b : a);
SUNDOG_OPERATOR(greater, a < b ? b : a);
SUNDOG_OPERATOR(bit_and, (a & b));
SUNDOG_OPERATOR(bit_or, a | b);
SUNDOG_OPERATOR(bit_xor, a ^ b);
#undef SUNDOG_OPERATOR

template <class T, class Combine>
T reduce(const coalesced_group& lanes, T value, Combine combine) {
  for (unsigned distance = 1; distance < lanes.size(); distance *= 2) {
    const T other = lanes.shfl_down(value, distance);
    if (lanes.thread_rank() + distance < lanes.size()) value = combine(value, other);
  }
  return lanes.shfl(value, 0);
}

}  // namespace cooperative_groups
#endif
