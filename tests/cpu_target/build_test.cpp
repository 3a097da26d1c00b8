// Building and debugging for the CPU target, as a user does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// With an argument, its last thread writes past the end, on line 4.
constexpr const char* kSquares = R"cu(#include <cstdio>
template <class T> __global__ void square(T* cells) {
  __syncthreads();
  cells[threadIdx.x] = threadIdx.x * threadIdx.x;
}
int main(int argc, char**) {
  int* cells;
  cudaMallocManaged(&cells, 8 * sizeof(int));
  square<<<1,
           7 + argc>>>(cells);
  cudaDeviceSynchronize();
  std::printf("%d\n", cells[7]);
}
)cu";

class CpuBuild : public testing::Test {
 protected:
  CpuBuild() { folder_.write("squares.cu", kSquares); }

  Outcome shell(const std::string& script) const {
    return run({{"bash", "-ec", R"(cd "$WORK"; PATH=$SUNDOGS_BIN:$PATH; )" + script},
                {{"WORK", folder_.path()}, {"SUNDOGS_BIN", built("bin")}}});
  }

  Outcome in_environment(const std::string& script) const {
    return shell(R"sh(eval "$(sundog env --target cpu)"; )sh" + script);
  }

  Outcome compile(const std::string& code, const std::string& flags = "-c") const {
    folder_.write("mine.cu", code);
    return shell("sundog cc --target cpu mine.cu " + flags);
  }

  const TemporaryFolder folder_;
};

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

TEST_F(CpuBuild, WhatCannotRunIsRefusedAndLeavesNoObject) {
  const Outcome ptx = compile("\n__device__ void f() { asm(\"wgmma.fence.sync.aligned;\"); }\n");
  EXPECT_TRUE(reported(ptx, "mine.cu:2: error: ", {"wgmma"}));
  EXPECT_EQ(ptx.status, 1);
  EXPECT_THAT(compile("\n\n#include <cublas_v2.h>\n").err,
              ContainsRegex("mine.cu:3.*cannot run cuBLAS"));
  EXPECT_THAT(compile("", "-lcufft").err, HasSubstr("cannot run the library cufft"));
  EXPECT_THAT(compile("", "-ptx").err, HasSubstr("cannot do -ptx"));
  EXPECT_EQ(shell("ls").out, "mine.cu\nsquares.cu\n");
}

TEST_F(CpuBuild, ATestOfCudaArchGetsAWarning) {
  const Outcome outcome = compile("// __CUDA_ARCH__\n #  if __CUDA_ARCH__ > 0\n#endif\n", "-E");
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_TRUE(reported(outcome, "mine.cu:2: warning: __CUDA_ARCH__ is undefined"));
}

}  // namespace
}  // namespace sundog::test
