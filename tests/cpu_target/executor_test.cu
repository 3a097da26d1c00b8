// How threads meet and wait, and what is said when they cannot.
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>

#include "cpu_target/support.cuh"

namespace sundog::test {
namespace {

namespace cg = cooperative_groups;

constexpr unsigned kAll = ~0U;

TEST(Threads, EachRunsOnceWithItsOwnIndices) {
  const Cells cells(2 * 3 * 4 * 5 * 7 * 3);
  run<<<dim3(2, 3, 4), dim3(5, 7, 3)>>>([cell = cells.get()] __device__() {
    const int rank = cg::this_grid().thread_rank();
    __syncthreads();
    atomicAdd(cell + cg::this_grid().thread_rank(), rank + 1);
  });
  EXPECT_EQ(cells.read(), table(2520, [](int i) { return i + 1; }));
}

extern __shared__ char shared_bytes[];

template <class T>
__global__ void rotate(int* cells) {
  __shared__ T fixed[1024];
  extern __shared__ T sized[];
  fixed[threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x;
  __syncthreads();
  sized[threadIdx.x] = fixed[(threadIdx.x + 1) % blockDim.x];
  __syncthreads();
  const T* same = reinterpret_cast<T*>(shared_bytes);
  cells[blockIdx.x * blockDim.x + threadIdx.x] = same[(threadIdx.x + 1) % blockDim.x];
}

TEST(Threads, ShareMemoryWithinTheirBlock) {
  const Cells cells(40 * 1024);
  rotate<long><<<40, 1024, 1024 * sizeof(long)>>>(cells);
  EXPECT_EQ(cells.read(), table(40 * 1024, [](int i) { return i / 1024 * 1024 + (i + 2) % 1024; }));
}

TEST(Barriers, CountVotes) {
  const auto votes = [] __device__(int i) {
    return __syncthreads_count(i % 3 == 0) * 100 + __syncthreads_and(i < 69) * 10 +
           __syncthreads_or(i == 69);
  };
  EXPECT_EQ(on_threads(70, votes), Ints(70, 2401));
}

TEST(Warps, Shuffle) {
  EXPECT_EQ(on_threads(64, [] __device__(int i) { return __shfl_sync(kAll, i, 11, 8); }),
            table(64, [](int i) { return i / 8 * 8 + 3; }));
  EXPECT_EQ(on_threads(64, [] __device__(int i) { return __shfl_up_sync(kAll, i * 1.0, 3, 16); }),
            table(64, [](int i) { return i % 16 < 3 ? i : i - 3; }));
  EXPECT_EQ(on_threads({8, 8}, [] __device__(int i) { return __shfl_down_sync(kAll, i, 5); }),
            table(64, [](int i) { return i % 32 > 26 ? i : i + 5; }));
  EXPECT_EQ(on_threads(32, [] __device__(int i) { return __shfl_xor_sync(kAll, i, 9, 8); }),
            table(32, [](int i) { return (i & 8) != 0 ? i ^ 9 : i; }));
}

TEST(Warps, VoteAndReduceAmongTheirMask) {
  const auto halves = [] __device__(int i) {
    const unsigned mask = i % 32 < 16 ? 0xffff : 0xffff0000;
    return __reduce_add_sync(mask, i) + (i < 16 ? __reduce_max_sync(mask, i) * 1000 : 0);
  };
  EXPECT_EQ(on_threads(40, halves), table(40, [](int i) {
              return i < 16 ? 15120 : i < 32 ? 376 : 284;
            }));
  EXPECT_EQ(on_threads(6, [] __device__(int i) { return __ballot_sync(kAll, i % 2); }),
            Ints(6, 42));
  EXPECT_EQ(on_threads(4, [] __device__(int i) { return __match_any_sync(kAll, i / 3); }),
            (Ints{7, 7, 7, 8}));
  const auto any_and_all = [] __device__(int i) {
    return __any_sync(kAll, i == 32) + 2 * __all_sync(kAll, i != 5);
  };
  EXPECT_EQ(on_threads(34, any_and_all), table(34, [](int i) { return i < 32 ? 0 : 3; }));
}

TEST(Warps, ActiveLanesAreThoseOnTheSameBranch) {
  const auto branches = [] __device__(int i) {
    if (i % 2 == 0) return __activemask();
    return __activemask();
  };
  EXPECT_EQ(on_threads(4, branches), (Ints{5, 10, 5, 10}));
}

TEST(Groups, TilesAndCoalescedLanesReduce) {
  const auto tiles = [] __device__(int i) {
    const auto tile = cg::tiled_partition<4>(cg::this_thread_block());
    return cg::reduce(tile, i, cg::plus<int>()) * 100 + tile.meta_group_rank();
  };
  EXPECT_EQ(on_threads(40, tiles), table(40, [](int i) { return (i / 4 * 16 + 6) * 100 + i / 4; }));
  const auto thirds = [] __device__(int i) {
    return i % 3 != 0 ? 0 : cg::reduce(cg::coalesced_threads(), i, cg::plus<int>());
  };
  EXPECT_EQ(on_threads(7, thirds), (Ints{9, 0, 0, 9, 0, 0, 9}));
}

TEST(Groups, CubReducesABlock) {
  const auto sum = [] __device__(int i) {
    using Reduce = cub::BlockReduce<int, 7, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 9>;
    __shared__ Reduce::TempStorage storage;
    return Reduce(storage).Sum(i);
  };
  EXPECT_EQ(on_threads({7, 9}, sum)[0], 62 * 63 / 2);
}

__global__ void pass_around(int* cells, int rounds) {
  const cg::grid_group grid = cg::this_grid();
  int value = grid.thread_rank();
  for (int round = 0; round < rounds; round++) {
    cells[grid.thread_rank()] = value;
    grid.sync();
    value = cells[(grid.thread_rank() + blockDim.x) % grid.size()];
    cg::sync(grid);
  }
  cells[grid.thread_rank()] = value;
}

TEST(Groups, AWholeGridMeets) {
  const Cells cells(24 * 50);
  int* cell = cells;
  int rounds = 5;
  void* arguments[] = {&cell, &rounds};
  EXPECT_OK(cudaLaunchCooperativeKernel(pass_around, 24, 50, arguments));
  EXPECT_EQ(cells.read(), table(1200, [](int i) { return (i + 250) % 1200; }));
}

TEST(Atomics, LoseNoUpdateAmongBlocks) {
  const Cells cells(6);
  run<<<256, 256>>>([cell = cells.get()] __device__() {
    atomicAdd(cell, 1);
    atomicAdd(reinterpret_cast<float*>(cell + 1), 0.5);
    atomicMax(cell + 2, blockIdx.x + threadIdx.x);
    atomicInc(reinterpret_cast<unsigned*>(cell + 3), 999);
    atomicDec_system(reinterpret_cast<unsigned*>(cell + 4), 999);
    if (atomicCAS(cell + 5, 0, 1) == 0) atomicSub(cell, 7);
  });
  EXPECT_EQ(cells.read(), (Ints{65529, __float_as_int(32768), 510, 536, 464, 1}));
}

TEST(Progress, ThreadsOfABlockWaitForLaterOnes) {
  const Cells cells;
  run<<<1, 64>>>([turn = cells.get()] __device__() {
    await(turn, 63 - threadIdx.x);
    atomicAdd(turn, 1);
  });
  EXPECT_EQ(cells.read(), Ints{64});
}

TEST(Progress, BlocksWaitForLaterOnes) {
  const Cells cells;
  run<<<32, 32>>>([turn = cells.get()] __device__() {
    while (!__syncthreads_or(atomicAdd(turn, 0) >= 31 - static_cast<int>(blockIdx.x))) {
    }
    if (threadIdx.x == 0) atomicAdd(turn, 1);
  });
  EXPECT_EQ(cells.read(), Ints{32});
}

// Two for each multiprocessor of a data-centre GPU.
TEST(Progress, AWholeDeviceOfBlocksWaitForEachOther) {
  const Cells cells;
  run<<<2 * 132, 32>>>([arrived = cells.get()] __device__() {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < static_cast<int>(gridDim.x)) __nanosleep(100);
  });
  EXPECT_EQ(cells.read(), Ints{264});
}

class Mistake : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  // Exits with the last two digits of the kernel's error code.
  template <class... Arguments>
  [[noreturn]] static void launch(void (*kernel)(Arguments...), Arguments... arguments) {
    kernel<<<3, 64>>>(arguments...);
    _exit(cudaDeviceSynchronize() % 100);
  }
};

const testing::ExitedWithCode kLaunchFailure(cudaErrorLaunchFailure % 100);

__global__ void return_early() {
  if (threadIdx.x % 2 == 0) return;
  assert(__syncthreads_count(1) == 32);
}

TEST_F(Mistake, ItIsNoneToReturnBeforeABarrier) {
  EXPECT_EXIT(launch(return_early), testing::ExitedWithCode(0), "^$");
}

__global__ void pass_by() {
  if (blockIdx.x == 2 && threadIdx.x < 16) __syncthreads();
}

TEST_F(Mistake, ABarrierThatSomeThreadsPassBy) {
  EXPECT_EXIT(launch(pass_by), testing::ExitedWithCode(0),
              "kernel pass_by, block \\(2, 0, 0\\), thread \\(16, 0, 0\\): warning: .* barrier at "
              ".*executor_test.cu:[0-9]+, where 16 of the block's 64");
}

__global__ void diverge() {
  if (blockIdx.x == 1 && threadIdx.x >= 40) __syncthreads();
  __syncthreads();
}

TEST_F(Mistake, ThreadsAtDifferentBarriers) {
  EXPECT_EXIT(launch(diverge), kLaunchFailure,
              "kernel diverge, block \\(1, 0, 0\\), thread \\(40, 0, 0\\): it reached the barrier");
}

__global__ void meet_warp(unsigned mask) {
  if (threadIdx.x == 35) __syncwarp(mask);
  __syncthreads();
}

TEST_F(Mistake, AWarpCallWithTheWrongMask) {
  EXPECT_EXIT(launch(meet_warp, kAll), kLaunchFailure,
              "thread \\(35, 0, 0\\): it waits for the lanes 0xffffffff .* at the barrier at");
  EXPECT_EXIT(launch(meet_warp, 1U), kLaunchFailure, "lane 3 is not in its own mask");
}

TEST_F(Mistake, AGridSyncWithoutACooperativeLaunch) {
  EXPECT_EXIT(launch(pass_around, Cells(192).get(), 1), kLaunchFailure,
              "launch it with cudaLaunchCooperativeKernel");
}

// With no red zones, which are never written and so could step over a canary.
__attribute__((no_sanitize("address"))) __device__ __noinline__ int recurse(int depth) {
  volatile int frame[100] = {};
  return depth == 0 ? 0 : recurse(depth - 1) + frame[depth % 100];
}

__global__ void go_deep(int depth) {
  __syncthreads();
  if (blockIdx.x == 1 && threadIdx.x == 9) assert(recurse(depth) == 0);
}

TEST_F(Mistake, AStackOverflow) {
  EXPECT_DEATH(launch(go_deep, 2000),
               "kernel go_deep, block \\(1, 0, 0\\), thread \\(9, 0, 0\\): its stack overflowed");
  EXPECT_EXIT((cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20), launch(go_deep, 2000)),
              testing::ExitedWithCode(0), "");
}

// The process has too few mappings for the stacks of the last of these blocks to have guards.
__global__ void go_deep_in_a_crowd(int* arrived) {
  if (__syncthreads_or(1) && threadIdx.x == 0) atomicAdd(arrived, 1);
  if (threadIdx.x == 0) await(arrived, gridDim.x);
  __syncthreads();
  if (blockIdx.x == 11 && threadIdx.x == 1000) recurse(2000);
}

TEST_F(Mistake, AStackOverflowWithNoGuard) {
  const Cells cells;
  EXPECT_DEATH((go_deep_in_a_crowd<<<12, 1024>>>(cells), cudaDeviceSynchronize()),
               "block \\(11, 0, 0\\), thread \\(1000, 0, 0\\): its stack overflowed");
}

__global__ void write_to(int* cell) {
  if (threadIdx.x == 2) *cell = 1;
}

TEST_F(Mistake, ABadAddress) {
  EXPECT_DEATH(launch(write_to, reinterpret_cast<int*>(64)),
               "kernel write_to, .* thread \\(2, 0, 0\\): it used the bad address");
}

__global__ void compute(int kind, int count, float real) {
  volatile int result = kind == 0   ? 1U << count
                        : kind == 1 ? static_cast<int>(real)
                                    : INT_MIN / count;
  result = result + INT_MAX;
}

TEST_F(Mistake, ArithmeticThatACpuDoesUnlikeAGpu) {
  const std::string line = "executor_test.cu:[0-9]+: ";
  EXPECT_EXIT(launch(compute, 0, 32, 0.0F), kLaunchFailure, line + "it shifts");
  EXPECT_EXIT(launch(compute, 1, 0, 1e20F), kLaunchFailure, line + "it converts");
  EXPECT_EXIT(launch(compute, 1, 0, NAN), kLaunchFailure, line + "it converts");
  EXPECT_EXIT(launch(compute, 2, 0, 0.0F), kLaunchFailure, line + "it divides");
  EXPECT_EXIT(launch(compute, 2, -1, 0.0F), kLaunchFailure, line + "it divides");
  EXPECT_EXIT(launch(compute, 0, 30, 0.0F), testing::ExitedWithCode(0), "^$");
}

__global__ void fail_while_others_wait(int* never) {
  assert(blockIdx.x != 2 || threadIdx.x != 5);
  await(never, 1);
}

TEST_F(Mistake, AFailedAssertionEndsTheDevicesWorkUntilAReset) {
  int cell = 0;
  EXPECT_EXIT(launch(fail_while_others_wait, &cell), testing::ExitedWithCode(cudaErrorAssert % 100),
              "block \\(2, 0, 0\\), thread \\(5, 0, 0\\): .*executor_test.cu:.*threadIdx.x != 5");

  run<<<1, 64>>>([] __device__() { __syncthreads(), __trap(); });
  EXPECT_CUDA(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
  EXPECT_CUDA(cudaMemset(&cell, 0, 1), cudaErrorLaunchFailure);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_CUDA(cudaGetLastError(), cudaErrorLaunchFailure);
  EXPECT_EQ(on_threads(64, [] __device__(int) { return __syncthreads_count(1); }), Ints(64, 64));
}

}  // namespace
}  // namespace sundog::test
