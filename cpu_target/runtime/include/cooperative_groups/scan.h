// Scans over the lanes of a tile or a coalesced group.
#pragma once
#pragma GCC system_header

#include "reduce.h"

#ifdef __CUDACC__
namespace cooperative_groups {

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& lanes, T value, Combine combine = {}) {
  for (unsigned distance = 1; distance < lanes.size(); distance *= 2) {
    const T earlier = lanes.shfl_up(value, distance);
    if (lanes.thread_rank() >= distance) value = combine(value, earlier);
  }
  return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& lanes, T value, Combine combine = {}) {
  const T earlier = lanes.shfl_up(inclusive_scan(lanes, value, combine), 1);
  return lanes.thread_rank() == 0 ? T{} : earlier;
}

}  // namespace cooperative_groups
#endif
