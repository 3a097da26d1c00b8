// The ways to write a kernel and to launch one, and the types that device code has.
#include <cuda_fp8.h>

#include <cmath>
#include <type_traits>

#include "cpu_target/support.cuh"
#include "sundog/arch/narrow_float.h"

extern "C" __global__ void __launch_bounds__(64, 2) bounded(int* cell) { *cell = 1; }

namespace sundog::test {
namespace {

struct Pair {
  __host__ __device__ Pair(int a, int b) : first{a}, second{b} {}
  int first, second;
};

__global__ void store(int* cell, int value = 7) { *cell = value; }
__global__ void store(int* cell, Pair pair, const char* text) {
  *cell = pair.first * pair.second + (text == nullptr);
}
__global__ void nothing(void) {}
__global__ void unnamed(int* cell, const unsigned long, Pair*, float (*)[4], int[]) { *cell = 2; }
__global__ void arrays(int cell[], int (*row)[2], int (*pick)(int)) { *cell = pick((*row)[1]); }
__device__ __noinline__ int twice(int value) { return 2 * value; }

namespace inner {
void __global__ scale(int* __restrict__ cell, int scale) { *cell *= scale; }
__global__ void later(int* cell);
}  // namespace inner
__global__ void inner::later(int* cell) { *cell = 3; }

template <class T, int kTimes = 2, class = void, std::enable_if_t<(sizeof(T) > 1), int> = 0>
__global__ void __launch_bounds__(kTimes * 32) repeat(int* cell, T value) {
  *cell = static_cast<int>(value * kTimes);
}
template <>
__global__ void repeat<short, 2>(int* cell, short) {
  *cell = -1;
}

template <template <class...> class Trait, class... Values>
__global__ void add_up(int* cell, Values... values) {
  *cell = (Trait<Values>::value + ...) * 100 + static_cast<int>((values + ...));
}

#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

TEST(Launch, IsAnOrdinaryCall) {
  const Cells cells(9);
  LAUNCH(store, cells);
  store < <<dim3{1, 1}, 8>> 3, 0, nullptr >>> (cells + 1, 8.5);
  store<<<1, 1>>>(cells + 2, {3, 4}, NULL);
  ::sundog::test::unnamed<<<1, 1>>>(cells + 3, 0, nullptr, nullptr, nullptr);
  inner::later<<<1, 1>>>(cells + 4);
  inner::scale<<<1, 1>>>(cells + 4, 5);
  repeat<<<1, 1>>>(cells + 5, 1.5);
  repeat<std::common_type_t<int>, 3><<<1, 1>>>(cells + 6, 4);
  repeat<<<1, 1>>>(cells + 7, short{1});
  add_up<std::is_integral><<<1, 1>>>(cells + 8, 1, 2.0, 3L);
  nothing<<<1, 1>>>();
  EXPECT_EQ(cells.read(), (Ints{7, 8, 13, 2, 15, 3, 12, -1, 206}));
}

TEST(Launch, TakesAnyExpressionForItsKernel) {
  const Cells cells(4);
  struct Entry {
    void (*kernel)(int*, int);
  };
  const Entry entries[] = {{store}, {repeat<int>}};
  const auto pick = [&](int i) { return entries[i].kernel; };
  entries[0].kernel<<<1, 1>>>(cells, 1);
  if (cells.get() != nullptr) (*entries[1].kernel)<<<1, 1>>>(cells + 1, 2);
  pick(0)<<<1, 1>>>(cells + 2, (store<<<1, 1>>>(cells + 3, 9), 5));
  EXPECT_EQ(cells.read(), (Ints{1, 4, 5, 9}));
}

TEST(Launch, ByAddressUnpacksTheArguments) {
  const Cells cells(2);
  int* cell = cells;
  int row[] = {0, 21};
  auto* rows = &row;
  auto* function = twice;
  void* first[] = {&cell, &rows, &function};
  EXPECT_OK(cudaLaunchKernel(arrays, 1, 1, first));
  cell++;
  float value = 2.5;
  void* second[] = {&cell, &value};
  EXPECT_OK(cudaLaunchKernel((const void*)&repeat<float, 4>, 1, 1, second, 0, nullptr));
  EXPECT_EQ(cells.read(), (Ints{42, 10}));
  EXPECT_CUDA(cudaLaunchKernel(twice, 1, 1, first), cudaErrorInvalidDeviceFunction);
  cudaGetLastError();
}

TEST(Launch, BeyondALimitReturnsCudasError) {
  const Cells cells;
  const auto error_of = [](dim3 grid, dim3 block, size_t shared_bytes = 0) {
    nothing<<<grid, block, shared_bytes>>>();
    return cudaGetLastError();
  };
  for (const dim3 block : {dim3(0), dim3(1025), dim3(1, 1, 65), dim3(32, 33)}) {
    EXPECT_CUDA(error_of(1, block), cudaErrorInvalidConfiguration);
  }
  for (const dim3 grid : {dim3(0), dim3(1U << 31), dim3(1, 65536), dim3(1, 1, 65536)}) {
    EXPECT_CUDA(error_of(grid, 1), cudaErrorInvalidConfiguration);
  }
  EXPECT_CUDA(error_of(1, 1, 49153), cudaErrorInvalidValue);
  EXPECT_OK(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 49153));
  EXPECT_OK(error_of(1, 1, 49153));
  EXPECT_CUDA(cudaLaunchCooperativeKernel(nothing, 9, 1024, nullptr),
              cudaErrorCooperativeLaunchTooLarge);
  bounded<<<1, 65>>>(cells);
  EXPECT_CUDA(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cells.read(), Ints{0});
}

__constant__ int factors[2];
__device__ int product = 1;

TEST(Variables, AreReachedByTheirSymbols) {
  const int values[] = {6, 7};
  EXPECT_OK(cudaMemcpyToSymbol(factors, values, sizeof values));
  run<<<1, 1>>>([] __device__() { product = factors[0] * factors[1]; });
  int result = 0;
  EXPECT_OK(cudaMemcpyFromSymbol(&result, product, sizeof result));
  EXPECT_EQ(result, 42);
  EXPECT_CUDA(cudaMemcpyToSymbol(factors, values, sizeof values, 4), cudaErrorInvalidValue);
  cudaGetLastError();
}

__host__ __device__ constexpr int triangle(int n) {
  int sum = 0;
  while (n > 0) sum += n--;
  return sum;
}
static_assert(triangle(4) == 10);

__device__ int every_loop(int n) {
  int total = 0;
#pragma unroll
  for (int i = 0; i < n; i++) total++;
  for (const int step : {10, 20}) total += step;
  while (const int left = n--) {
    if (left % 2 == 0) continue;
    total += 100;
  }
  do total += 1000;
  while (total < 2000);
again:
  if (++total % 10 != 0)
    goto again;
  else
    for (;;) return total;
}

TEST(Loops, MeanWhatTheyDid) {
  EXPECT_EQ(on_threads(1, [] __device__(int) { return every_loop(3); }), Ints{2240});
  EXPECT_EQ(triangle(5000), 12502500);
}

TEST(InlinePtx, KnownInstructionsRun) {
  const Cells cells(4);
  run<<<1, 40>>>([cell = cells.get()] __device__() {
    unsigned lane = 0;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm volatile("red.global.add.u64 [%0],%1;" ::"l"(cell), "l"(1ULL << 32 | lane) : "memory");
    asm volatile("" ::: "memory");
    int seen = 0;
    asm volatile("st.release.gpu.global.s32 [%0], %1;\n\tmembar.gl;" ::"l"(cell + 2), "r"(-5));
    asm volatile("ld.acquire.sys.s32 %0, [%1];" : "=r"(seen) : "l"(cell + 2));
    cell[3] = seen;
  });
  EXPECT_EQ(cells.read(), (Ints{triangle(31) + triangle(7), 40, -5, -5}));
}

TEST(Intrinsics, GiveTheManualsValues) {
  EXPECT_EQ(min(-1, 2U), 2U);
  EXPECT_EQ(max(NAN, 2.0F), 2.0F);
  EXPECT_EQ(__clz(0) + __clzll(1) + __ffs(8) + __popcll(~0ULL), 32 + 63 + 4 + 64);
  EXPECT_EQ(__brev(6), 0x60000000U);
  EXPECT_EQ(__byte_perm(0x33221100, 0x77665544, 0x1740), 0x11774400U);
  EXPECT_EQ(__funnelshift_l(0x80000000, 1, 33), 3U);
  EXPECT_EQ(__umul64hi(1ULL << 63, 6), 3U);
  EXPECT_EQ(__mulhi(-1, 1), -1);
  EXPECT_EQ(__float2int_rn(2.5F) + __float2int_rd(-0.5F), 1);
  EXPECT_EQ(__float2int_rz(1e20F), INT_MAX);
  EXPECT_EQ(__hiloint2double(__double2hiint(0.1), __double2loint(0.1)), 0.1);
  EXPECT_EQ(rsqrtf(4), 0.5F);
  static_assert(alignof(float4) == 16 && alignof(short4) == 8 && sizeof(int3) == 12);
}

// The arch layer's conversions were written apart from these, and are checked against a GPU's.
template <class Ours, class Arch>
void expect_same_rounding() {
  for (unsigned code = 0; code <= 0xffff; code++) {
    const float value = Ours::from_bits(code);
    const auto expected = static_cast<float>(arch::bits_as<Arch>(code));
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(value) : value == expected) << code;
    const float tie = value / 2 + float{Ours::from_bits(code + 1)} / 2;
    for (const float wide : {value, tie, std::nextafter(tie, 0.0F), value * 1.0007F}) {
      ASSERT_EQ(Ours(wide).__x, Arch(wide).bits) << wide;
    }
  }
}

TEST(SmallFloats, HalfRoundsToNearestEven) {
  expect_same_rounding<__half, arch::Half>();
  EXPECT_EQ(__half2float(__hadd(__int2half_rn(2048), half(1)) * half(2)), 4096);
  EXPECT_EQ(__high2float(__hadd2(__floats2half2_rn(1, 2), make_half2(3, 4))), 6);
}

TEST(SmallFloats, BfloatRoundsToNearestEven) {
  expect_same_rounding<__nv_bfloat16, arch::Bfloat16>();
}

TEST(SmallFloats, EightBitsSaturate) {
  EXPECT_EQ(__nv_fp8_e4m3(1.0F).__x, 0x38);
  EXPECT_EQ(__nv_fp8_e5m2(-1.0).__x, 0xbc);
  EXPECT_EQ(float(__nv_fp8_e4m3(INFINITY)), 448);
  EXPECT_EQ(float(__nv_fp8_e4m3(17)), 16);
  EXPECT_EQ(float(__nv_fp8_e4m3(0.002)), 0x1p-9);
  EXPECT_EQ(float(__half(__nv_fp8_e5m2(1e9))), 57344);
  EXPECT_TRUE(std::isnan(float(__nv_fp8_e4m3(NAN))));
}

}  // namespace
}  // namespace sundog::test
