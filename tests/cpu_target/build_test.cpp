// Building and debugging for the CPU target, as a user does.
#include "cpu_target/cpu_build.h"

namespace sundog::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST_F(CpuBuild, AddressSanitizerFindsAKernelsBadWriteAndItsLine) {
  ASSERT_EQ(shell("sundog cc --target cpu -g -fsanitize=address squares.cu && ./a.out").out,
            "49\n");
  const Outcome outcome = shell("./a.out overrun");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("heap-buffer-overflow"));
  EXPECT_THAT(outcome.err, ContainsRegex("#0 [^\n]* square<int>[^\n]*squares.cu:4"));
}

TEST_F(CpuBuild, GdbStopsAtABreakpointInAKernel) {
  if (shell("gdb -batch -nx -ex run /bin/true").status != 0) GTEST_SKIP() << "gdb cannot run here";
  const Outcome outcome = shell(R"(
    sundog cc --target cpu -g squares.cu
    gdb -batch -nx -ex 'break squares.cu:4 if threadIdx.x == 5' -ex run \
        -ex 'print threadIdx' -ex 'print cells[4]' -ex backtrace ./a.out)");
  EXPECT_THAT(outcome.out, ContainsRegex("Breakpoint 1, square<int> [^\n]*squares.cu:4"))
      << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("$1 = {x = 5, y = 0, z = 0}\n$2 = 16\n"));
}

TEST_F(CpuBuild, AMakefileWorksWithTheStandInNvcc) {
  folder_.write("count.c",
                "#include <cuda.h>\n#include <cuda_runtime.h>\n"
                "int count(void) { int class; cudaGetDeviceCount(&class); return class; }\n");
  folder_.write("Makefile",
                "FLAGS = -ccbin g++ -gencode arch=compute_90,code=sm_90 -std=c++14 -lineinfo\n"
                "squares: squares.cu count.c\n"
                "\tnvcc $(FLAGS) -dc -MMD -Xptxas -v -Xcompiler -Wall,-fPIC squares.cu\n"
                "\t$(CC) -std=c11 -pedantic -Wall -Werror -I$(CUDA_HOME)/include -c count.c\n"
                "\t$(CUDA_HOME)/bin/nvcc $(FLAGS) -dlink squares.o -o link.o\n"
                "\tnvcc $(FLAGS) squares.o count.o link.o -o $@ -L$(CUDA_HOME)/lib64 -lcuda "
                "-lcudart -lnvidia-ml -lnvToolsExt\n");
  ASSERT_TRUE(succeeded(in_environment("make")));
  EXPECT_EQ(shell("./squares").out, "49\n");
  EXPECT_THAT(shell("cat squares.d").out, ContainsRegex("^squares.o: squares.cu"));
  EXPECT_THAT(shell("ldd squares").out,
              HasSubstr("libsundog_cpu_cuda.so => " + built("lib").string()));
}

TEST_F(CpuBuild, CMakeTakesTheStandInForItsCudaCompiler) {
  if (is_sanitized()) GTEST_SKIP() << "CMake links without the sanitizers that this build needs";
  folder_.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.22)
    project(Squares CUDA CXX)
    find_package(CUDAToolkit REQUIRED)
    add_executable(squares squares.cu)
    target_link_libraries(squares CUDA::cudart)
    set_target_properties(squares PROPERTIES CUDA_ARCHITECTURES 90 CUDA_SEPARABLE_COMPILATION ON))");
  ASSERT_TRUE(succeeded(in_environment("cmake -B build && cmake --build build")));
  EXPECT_EQ(in_environment("build/squares").out, "49\n");
}

TEST_F(CpuBuild, ErrorsPointAtTheUsersLines) {
  const Outcome outcome = compile(
      "__global__ void k(int) {\n  first;\n}\nvoid f() {\n  k<<<1,\n  second>>>(\n  third);\n}\n");
  EXPECT_NE(outcome.status, 0);
  EXPECT_TRUE(reported(outcome, "mine.cu:2:", {"first"}));
  EXPECT_TRUE(reported(outcome, "mine.cu:6:", {"second"}));
  EXPECT_TRUE(reported(outcome, "mine.cu:7:", {"third"}));
}

TEST_F(CpuBuild, WhatCannotRunIsRefusedWhereItIsUsed) {
  const std::pair<std::string, std::string> cases[] = {
      {R"(asm("fence; wgmma.fence.sync.aligned;");)", "the inline PTX `wgmma"},
      {"tex2D<float>(0, 1, 2);", "textures"},
      {"nvcuda::wmma::mma_sync(0);", "tensor cores"},
      {"other<<<1, 1>>>();", "dynamic parallelism"},
  };
  std::string code = "#include <mma.h>\n__global__ void other();\n";
  for (const auto& [body, feature] : cases) {
    code += "inline __device__ void f" + std::to_string(code.size()) + "() { " + body + " }\n";
  }
  EXPECT_TRUE(succeeded(
      compile(code + "#include <cublas_v2.h>\nint surf2Dflux; int main() {}", "-Werror -lcufft")));
  shell("rm a.out");
  for (const auto& [body, feature] : cases) {
    EXPECT_THAT(
        compile(std::string(code).append("__global__ void k() { ").append(body).append(" }")).err,
        ContainsRegex("mine.cu:7:[^\n]*error[^\n]*cannot run " + feature));
  }
  EXPECT_THAT(compile("#include <cublas_v2.h>\ncublasHandle_t handle;").err,
              ContainsRegex("cannot run cuBLAS.*mine.cu:2:[^\n]*error"));
  EXPECT_THAT(compile("", "-ptx").err, HasSubstr("cannot do -ptx"));
  EXPECT_EQ(shell("ls").out, "mine.cu\nsquares.cu\n");
}

TEST_F(CpuBuild, ACallThatCannotRunSaysSoAndFails) {
  EXPECT_THAT(
      output_of("int main() { cudaIpcMemHandle_t h; printf(\"%d\", cudaIpcGetMemHandle(&h, 0)); }"),
      ContainsRegex("mine.cu:2: cudaIpcGetMemHandle fails, since [^\n]* CUDA IPC[^\n]*\n801"));
}

TEST_F(CpuBuild, TheStandardAndTheArchitectureAreThoseAskedFor) {
  const std::string code = R"cu(#include <cooperative_groups/scan.h>
    #include <cuda_fp8.h>
    __global__ void k(half h) {
    #ifdef __CUDA_ARCH__
      for (int i = 0; i < 1; i++) printf("%ld %d %g", __cplusplus / 100, __CUDA_ARCH__, float(h + h));
    #endif
    }
    int main() { k<<<1, 1>>>(1); cudaDeviceSynchronize(); })cu";
  EXPECT_EQ(output_of(code, "-std=c++11 -Wall -Wextra -Werror -arch=sm_80"), "2011 800 2");
  EXPECT_EQ(output_of("#include <nvshmem.h>\n" + code,
                      "-std=c++14 -gencode arch=compute_70,code=sm_70 -arch=sm_100"),
            "2014 700 2");
  EXPECT_EQ(output_of(R"cu(
    template <class T> requires requires(T t) { t + 1; } && (sizeof(T) == 4) __global__ void k(T t) { printf("%d", t); }
    __global__ void j(auto t) requires(sizeof t == 8) { printf("%g", t); }
    int main() { k<<<1, 1>>>(1); j<<<1, 1>>>(2.0); cudaDeviceSynchronize(); })cu",
                      "-std=c++20 -fno-rtti"),
            "12");
}

TEST_F(CpuBuild, TheUsersHeadersComeFirstButNeverARealToolkits) {
  folder_.write("mine/curand.h", "#define MINE 1\n");
  folder_.write("real/crt/host_defines.h", "");
  folder_.write("real/cuda.h", "#error\n");
  folder_.write("device.h", "");
  folder_.write("mine.cpp", "#include <cuda.h>\n");
  EXPECT_EQ(output_of("#include <curand.h>\n#include <cuda.h>\n#ifdef __CUDA_ARCH__\n#include "
                      "\"device.h\"\n#endif\n"
                      "int main() { printf(\"%d\", MINE); }",
                      "-Ireal -Imine -MMD -MF rule"),
            "1");
  EXPECT_THAT(shell("cat rule").out, HasSubstr("device.h"));
  EXPECT_TRUE(succeeded(shell("sundog cc --target cpu -I real -c mine.cpp")));
}

TEST_F(CpuBuild, AnotherCompilerTakesTheHostPass) {
  if (is_sanitized()) GTEST_SKIP() << "it links without the sanitizers that this build needs";
  EXPECT_EQ(
      in_environment(
          "nvcc -cuda squares.cu && c++ squares.cu.cpp.ii -L$CUDA_HOME/lib64 -lcudart && ./a.out")
          .out,
      "49\n");
}

// Each file has a variable `own`, and the library too has a `shared` and a `get`.
TEST_F(CpuBuild, OnlyRelocatableFilesOfOneProgramShareDeviceCode) {
  folder_.write("both.h",
                "#include <cstdio>\nstatic __device__ int own;\ninline __device__ int& count() { "
                "static int n; return n; }\n"
                "extern __device__ int shared;\nextern __managed__ int managed;\n__device__ int "
                "get();\nvoid in_library();\n");
  folder_.write("part.cu",
                "#include \"both.h\"\n__device__ int shared = 3;\n__managed__ int managed = 4;\n"
                "__device__ int get() { return ++own + 10 * ++count(); }\n");
  folder_.write(
      "library.cu",
      "#include \"both.h\"\n__device__ int shared = 8;\n__device__ int get() { return 9; }\n"
      "static __global__ void k() { printf(\"%d %d %d\", shared, get(), count()); }\nvoid "
      "in_library() { k<<<1, 1>>>(); }\n");
  folder_.write("main.cu", R"cu(#include "both.h"
    __global__ void k() { own = 7, count()++; printf("%d %d %d ", get(), shared++, managed++); }
    int main() { k<<<1, 1>>>(); in_library(); cudaDeviceSynchronize(); printf(" %d", managed); })cu");
  const Outcome outcome = in_environment(R"(
    nvcc -shared -Xcompiler -fPIC library.cu -o libkernels.so
    nvcc -rdc=true -lib part.cu -o libpart.a
    nvcc -rdc=true -L. -lpart -lkernels main.cu -Xlinker -rpath=. &&
      ASAN_OPTIONS=$ASAN_OPTIONS:detect_odr_violation=0 ./a.out  # there are two of `shared`)");
  EXPECT_EQ(outcome.out, "21 3 4 8 9 0 5") << outcome;
}

TEST_F(CpuBuild, SharedMemoryTakesNoThreadsStack) {
  EXPECT_EQ(output_of(R"cu(#include <thread>
    template <int N> __global__ void k() { __shared__ volatile char room[48000]; room[N] = 1; }
    template <int... N> void all(std::integer_sequence<int, N...>) { (k<N><<<1, 1>>>(), ...); }
    int main() { std::thread([] { all(std::make_integer_sequence<int, 200>()); printf("%d", cudaDeviceSynchronize()); }).join(); })cu",
                      "-O0"),
            "0");
}

TEST_F(CpuBuild, AnEmptyListHidesEveryDevice) {
  ASSERT_TRUE(succeeded(
      compile("int main() { int count = 1; return cudaGetDeviceCount(&count) + count; }", "")));
  EXPECT_EQ(shell("CUDA_VISIBLE_DEVICES= ./a.out").status, 100);
  EXPECT_EQ(shell("CUDA_VISIBLE_DEVICES=3,1 ./a.out").status, 2);
  EXPECT_EQ(shell("sundog run -n 3 env CUDA_VISIBLE_DEVICES=-1 ./a.out").status, 100);
  EXPECT_EQ(shell("CUDA_VISIBLE_DEVICES= sundog run -n 3 ./a.out").status, 3);
}

// The checksum is what the same program prints on an H200.
TEST(CpuArithmetic, GivesWhatAGpuGave) {
  EXPECT_EQ(run({{built("cpu/tests/cpu_target/agreement"), "1"}}).out,
            "874 operations, checksum df323e2e1eb488e4\n");
}

TEST_F(CpuBuild, TheHostDoesNotRunOnAfterAKernelsGlobalExit) {
  ASSERT_TRUE(succeeded(compile(R"cu(#include <nvshmem.h>
    __global__ void leave() { nvshmem_global_exit(7); }
    int main() { nvshmem_init(); cudaSetDevice(nvshmem_my_pe()); nvshmem_barrier_all(); leave<<<1, 1>>>(); cudaDeviceSynchronize(); puts("on"); })cu",
                                "-O0")));
  const Outcome outcome = shell("sundog run -n 2 ./a.out");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "");
}

class Cccl : public CpuBuild {
  void SetUp() override {
    if (!std::filesystem::exists(built("lib/sundog/cpu/include/cuda/std/version")))
      GTEST_SKIP() << "no libcu++";
  }
};

TEST_F(Cccl, LibcudacxxServesKernels) {
  EXPECT_EQ(output_of(R"cu(#include <cuda/atomic>
    #include <cuda/std/latch>
    #include <cuda/std/tuple>
    #include <nv/target>
    __managed__ int total;
    __global__ void k(cuda::std::latch* all, cuda::std::tuple<int, char> steps) {
      all->arrive_and_wait();
      NV_IF_TARGET(NV_IS_DEVICE, (cuda::atomic_ref<int, cuda::thread_scope_device>(total) += cuda::std::get<1>(steps);))
    }
    int main() { cuda::std::latch all(99); k<<<3, 33>>>(&all, {1, 2}); cudaDeviceSynchronize(); printf("%d", total); })cu"),
            "198");
}

constexpr const char* kThrustIsNotClean = "Thrust binds a null reference, at which UBSan stops";

TEST_F(Cccl, ThrustKeepsItsPlaceAmongKernels) {
  if (is_sanitized()) GTEST_SKIP() << kThrustIsNotClean;
  EXPECT_THAT(output_of(R"cu(#include <thrust/device_vector.h>
    #include <thrust/transform_reduce.h>
    __device__ int offset;
    struct Twice { __device__ int operator()(int x) const { return 2 * x; } };
    struct Shifted { __device__ int operator()(int x) const { return x + offset; } };
    __global__ void k(int* cells) { __nanosleep(100000000); cells[threadIdx.x] = threadIdx.x; }
    int main() {
      thrust::device_vector<int> cells(5);
      k<<<1, 5>>>(thrust::raw_pointer_cast(cells.data()));
      fprintf(stderr, "%d\n", thrust::transform_reduce(cells.begin(), cells.end(), Twice(), 0, thrust::plus<int>()));
      return thrust::transform_reduce(cells.begin(), cells.end(), Shifted(), 0, thrust::plus<int>());
    })cu",
                        "-O0"),
              ContainsRegex("^20\nsundog: mine.cu:6: the host has called"));
}

TEST_F(Cccl, ThrustNeverTakesAHostBranch) {
  if (is_sanitized()) GTEST_SKIP() << kThrustIsNotClean;
  EXPECT_THAT(output_of(R"cu(#include <thrust/device_vector.h>
    #include <thrust/transform_reduce.h>
    __host__ __device__ int side() {
    #ifdef __CUDA_ARCH__
      return 1;
    #else
      return 2;
    #endif
    }
    int main() {
      thrust::device_vector<int> cells(5, 3);
      const auto sum = [&](auto f) { return thrust::transform_reduce(cells.begin(), cells.end(), f, 0, thrust::plus<int>()); };
      const int squares = sum([] __host__ __device__ (int x) { return x * x; });
      fprintf(stderr, "%d %d\n", squares, side());
      return sum([] __host__ __device__ (int x) { return x + side(); });
    })cu",
                        "-O0"),
              ContainsRegex("^45 2\nsundog: mine.cu:4: the host has called"));
}

}  // namespace
}  // namespace sundog::test
