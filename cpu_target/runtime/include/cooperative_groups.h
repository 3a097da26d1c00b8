// Cooperative groups: the grid, the block, and sets of lanes within a warp.
#pragma once
#pragma GCC system_header
#define _COOPERATIVE_GROUPS_H_

#include "cuda_runtime.h"

#ifdef __CUDACC__
namespace cooperative_groups {

class thread_block {
 public:
  static void sync(SUNDOG_CALLER) { __syncthreads(where); }
  static unsigned thread_rank() { return sundog::cpu_cuda::rank_in_block(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

class grid_group {
 public:
  using Count = unsigned long long;

  static bool is_valid() { return sundog::cpu_cuda::is_cooperative(); }
  static void sync(SUNDOG_CALLER) { sundog::cpu_cuda::sync_grid(where); }
  static Count block_rank() {
    return (Count{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static Count num_blocks() { return Count{gridDim.x} * gridDim.y * gridDim.z; }
  static Count thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static Count num_threads() { return num_blocks() * thread_block::size(); }
  static Count size() { return num_threads(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
            blockIdx.z * blockDim.z + threadIdx.z};
  }
};

// Any lanes of one warp, ranked in their order.
class coalesced_group {
 public:
  explicit coalesced_group(unsigned lanes) : lanes_(lanes) {}

  void sync() const { __syncwarp(lanes_); }
  unsigned thread_rank() const { return count(lanes_ & ((1U << sundog::cpu_cuda::lane()) - 1)); }
  unsigned num_threads() const { return count(lanes_); }
  unsigned size() const { return num_threads(); }

  template <class T>
  T shfl(T value, unsigned rank) const {
    unsigned rest = lanes_;
    for (unsigned i = 0; i < rank % size(); i++) rest &= rest - 1;
    unsigned words[(sizeof value + 3) / 4];
    __builtin_memcpy(words, &value, sizeof value);
    for (unsigned& word : words) word = __shfl_sync(lanes_, word, __builtin_ctz(rest));
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }
  template <class T>
  T shfl_up(T value, unsigned delta) const {
    return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0));
  }
  template <class T>
  T shfl_down(T value, unsigned delta) const {
    return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0));
  }

  int any(int vote) const { return __any_sync(lanes_, vote); }
  int all(int vote) const { return __all_sync(lanes_, vote); }
  unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes_, vote)); }
  template <class T>
  unsigned match_any(T value) const {
    return by_rank(__match_any_sync(lanes_, value));
  }
  template <class T>
  unsigned match_all(T value, int& are_alike) const {
    return by_rank(__match_all_sync(lanes_, value, &are_alike));
  }

  template <class T>
  friend coalesced_group labeled_partition(const coalesced_group& group, T label);

 private:
  static unsigned count(unsigned lanes) { return static_cast<unsigned>(__popc(lanes)); }

  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = lanes_, rank = 0; rest != 0; rest &= rest - 1, rank++) {
      ranks |= (lanes >> __builtin_ctz(rest) & 1) << rank;
    }
    return ranks;
  }

  unsigned lanes_;
};

template <unsigned kSize, class Parent = void>
class thread_block_tile : public coalesced_group {
  static_assert(kSize != 0 && warpSize % kSize == 0,
                "the CPU target has tiles of 1, 2, 4, 8, 16 and 32 threads");

 public:
  thread_block_tile(unsigned rank_in_parent, unsigned parent_size)
      : coalesced_group(~0U >> (warpSize - kSize) << sundog::cpu_cuda::lane() / kSize * kSize),
        index_(rank_in_parent / kSize),
        tiles_((parent_size + kSize - 1) / kSize) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<kSize, Other>& tile)
      : coalesced_group(tile), index_(tile.meta_group_rank()), tiles_(tile.meta_group_size()) {}

  static constexpr unsigned num_threads() { return kSize; }
  static constexpr unsigned size() { return kSize; }
  unsigned meta_group_rank() const { return index_; }
  unsigned meta_group_size() const { return tiles_; }

  template <class T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl(value, thread_rank() ^ bits);
  }

 private:
  unsigned index_;
  unsigned tiles_;
};

// A block or lanes of a warp, where only a run tells which.
class thread_group {
 public:
  thread_group(const thread_block& /*block*/) : lanes_(0) {}
  thread_group(const coalesced_group& lanes) : lanes_(lanes) {}

  void sync(SUNDOG_CALLER) const { lanes_.size() == 0 ? thread_block::sync(where) : lanes_.sync(); }
  unsigned thread_rank() const {
    return lanes_.size() == 0 ? thread_block::thread_rank() : lanes_.thread_rank();
  }
  unsigned num_threads() const { return lanes_.size() == 0 ? thread_block::size() : lanes_.size(); }
  unsigned size() const { return num_threads(); }

 private:
  coalesced_group lanes_;  // none for a block
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return {0, 1}; }
inline coalesced_group coalesced_threads(SUNDOG_CALLER) {
  return coalesced_group(__activemask(where));
}

template <unsigned kSize, class Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return {parent.thread_rank(), parent.size()};
}

inline coalesced_group tiled_partition(const thread_block& /*block*/, unsigned size) {
  return coalesced_group(~0U >> (warpSize - size) << sundog::cpu_cuda::lane() / size * size);
}

template <class T>
coalesced_group labeled_partition(const coalesced_group& group, T label) {
  return coalesced_group(__match_any_sync(group.lanes_, label));
}

inline coalesced_group binary_partition(const coalesced_group& group, bool side) {
  return labeled_partition(group, side);
}

SUNDOG_REFUSE(this_cluster, thread_block, "clusters of blocks")

inline void sync(const thread_group& group, SUNDOG_CALLER) { group.sync(where); }
inline void sync(const thread_block& block, SUNDOG_CALLER) { block.sync(where); }
inline void sync(const grid_group& grid, SUNDOG_CALLER) { grid.sync(where); }
inline void sync(const coalesced_group& lanes) { lanes.sync(); }

}  // namespace cooperative_groups
#endif
