// The ways to write a kernel and to launch one, and the types that device code has.
#include <cuda_fp8.h>

#include <cmath>
#include <memory>
#include <type_traits>

#include "cpu_target/support.cuh"

extern "C" __global__ void __launch_bounds__(64, 2) bounded(int* cell) { *cell = 1; }

namespace sundog::test {
namespace {

const int has_two_devices = setenv("SUNDOG_CPU_DEVICES", "2", 1) + unsetenv("CUDA_VISIBLE_DEVICES");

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
__device__ int (*const twice_on_device)(int) = twice;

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
  EXPECT_OK(cudaMemcpyFromSymbol(&function, twice_on_device, sizeof function));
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
  EXPECT_CUDA(cudaLaunchCooperativeKernel(nothing, 265, 1024, nullptr),
              cudaErrorCooperativeLaunchTooLarge);
  bounded<<<1, 65>>>(cells);
  EXPECT_CUDA(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cells.read(), Ints{0});
}

struct Handle {
  explicit Handle(int* counted) : copies(counted) {}
  Handle(const Handle& other) : copies(other.copies) { ++*copies; }
  ~Handle() { --*copies; }

  int* copies;
  int scratch = 5;
};
struct alignas(64) Wide {
  double values[9];
};

__global__ void take(char tag, Handle handle, Wide wide, int& total, std::unique_ptr<int> owner) {
  handle.scratch += threadIdx.x;
  atomicAdd(&total,
            tag + handle.scratch + wide.values[8] + reinterpret_cast<size_t>(&wide) % 64 + !owner);
}

TEST(Launch, CopiesOnlyTheBytesOfItsArguments) {
  const Cells cells(2);
  const Handle handle(cells);
  take<<<3, 2>>>(1, handle, {{0, 0, 0, 0, 0, 0, 0, 0, 10}}, cells[1], nullptr);
  EXPECT_EQ(cells.read(), (Ints{0, 3 * (17 + 18)}));
}

template <int kShifted, int kBraced = int{3}>
__global__ void give(int* cell) {
  *cell = kShifted + kBraced;
}

TEST(Launch, ReadsTemplateArgumentsAndAttributes) {
  const Cells cells(3);
  // clang-format off
  give<1<<3><<<1,1<<0>>>(cells);
  give<(64>>2), 1<2><<<(256>>8),1>>>(cells + 1);
  // clang-format on
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative, {}};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{1, 1, 0, nullptr, &cooperative, 1};
  EXPECT_OK(cudaLaunchKernelEx(&config, give<1>, cells + 2));
  EXPECT_EQ(cells.read(), (Ints{11, 17, 4}));
}

__host__ __device__ int architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}

TEST(Passes, OnlyDeviceCodeHasAnArchitecture) {
  EXPECT_EQ(architecture(), 0);
  EXPECT_EQ(on_threads(1, [] __device__(int) { return architecture(); }), Ints{900});
}

__constant__ int factors[2];
__device__ int product{1}, *product_at = &product;
static __device__ __managed__ struct { int calls; } shared_with_host = {10};

__global__ void multiply() {
  static int calls = 0;
  *product_at += factors[0] * factors[1] * ++calls;
  shared_with_host.calls++;
}

TEST(Variables, BelongToTheirDeviceUntilItIsReset) {
  const auto product_after_launch = [](int device, int factor) {
    const int values[] = {6, factor};
    int result = 0;
    EXPECT_OK(cudaSetDevice(device));
    EXPECT_OK(cudaMemcpyToSymbol(static_cast<const void*>(factors), values, sizeof values));
    multiply<<<1, 1>>>();
    EXPECT_OK(cudaMemcpyFromSymbol(&result, product, sizeof result));
    return result;
  };
  EXPECT_EQ(product_after_launch(1, 7), 43);
  EXPECT_EQ(product_after_launch(0, 1), 7);
  EXPECT_EQ(product_after_launch(1, 1), 55);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(product_after_launch(1, 2), 13);
  EXPECT_EQ(product_after_launch(0, 1), 19);
  EXPECT_EQ(shared_with_host.calls, 15);

  const int ordinary = 0;
  EXPECT_CUDA(cudaMemcpyToSymbol(factors, &ordinary, 4, 5), cudaErrorInvalidValue);
  EXPECT_CUDA(cudaMemcpyToSymbol(ordinary, &ordinary, 4), cudaErrorInvalidSymbol);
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
  run<<<1, 1>>>([cell = cells.get()] __device__() {
    int x = 0, y = 0;
    asm("ld.global.nc.L1::no_allocate.v2.s32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(cell));
    asm("atom.cas.gpu.b32 %0, [%1], %2, %3;" : "=r"(x) : "l"(cell + 1), "r"(y), "r"(1));
    asm("ld.u8 %0, [%1];" : "=r"(y) : "l"(cell + 2));
    asm("st.v2.s32 [%0], {%1, %2};" ::"l"(cell + 2), "r"(x), "r"(y));
  });
  EXPECT_EQ(cells.read(), (Ints{triangle(31) + triangle(7), 1, 40, 251}));
}

static_assert(alignof(float4) == 16 && alignof(short4) == 8 && sizeof(int3) == 12);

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
