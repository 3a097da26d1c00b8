// A folder in which to build for the CPU target, as a user does.
#pragma once

#include <gmock/gmock.h>

#include "support/jobs.h"

namespace sundog::test {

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

  // What the program prints, or else why it was not built.
  std::string output_of(const std::string& code, const std::string& flags = "") const {
    const Outcome made = compile("#include <cstdio>\n" + code, flags);
    return made.status == 0 ? shell("./a.out 2>&1").out : made.err;
  }

  const TemporaryFolder folder_;
};

}  // namespace sundog::test
