// The CPU target's headers against a real toolkit's: each of those names must be declared.
#include "cpu_target/cpu_build.h"

namespace sundog::test {
namespace {

class CudaNames : public CpuBuild {
 protected:
  void SetUp() override {
    if (shell("nvcc --version | grep 'release 13.0'").status != 0)
      GTEST_SKIP() << "no CUDA 13.0, whose names these are";
    ASSERT_TRUE(succeeded(shell(R"sh(
      printf '#include <%s>\n' cuda.h cuda_fp16.h cuda_bf16.h >all.cu
      nvcc -arch=sm_90 -E all.cu >all.ii)sh")));
  }

  // What `pattern` finds in those of the toolkit's headers that match `headers`, a name on each
  // line.
  static std::string names_in(const std::string& headers, const std::string& pattern) {
    return "awk '/^# [0-9]/ { on = $3 ~ /\\/(" + headers +
           ")\\.h\"/; next } on' all.ii | tr '\\n' ' ' | grep -oP '" + pattern + "' | sort -u";
  }

  // A name that is no macro must be one that `using` finds.
  void expect_declared(const std::string& names, int at_least) const {
    const Outcome outcome =
        shell(names + " >names; [ $(wc -l <names) -ge " + std::to_string(at_least) + R"sh( ]
      { cat all.cu; echo 'namespace each {'; sed 's/.*/#ifndef &\nusing ::&;\n#endif/' names; echo '}'; } >mine.cu
      sundog cc --target cpu -c mine.cu 2>&1 | grep error || true)sh");
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out, "");
  }
};

TEST_F(CudaNames, OfCalls) {
  expect_declared(
      names_in("cuda_runtime_api|cuda", R"((cudaError_t|CUresult) +\Kcu\w+?(?=(_v\d)? *\())"), 700);
}

// Those that are left out serve the toolkit itself, or are not for sm_70 and later.
TEST_F(CudaNames, OfDeviceFunctions) {
  expect_declared(
      names_in(
          "math_functions|device_(double_|atomic_)?functions|sm_[0-9]+_[a-z_]+|cuda_[fb]p?f?16",
          R"((int|float|double|void|long|short|char|bool|__half2?|__nv_bfloat162?|float2) +\K\w+(?= *\())") +
          R"( | grep -vP '^(__(nv_(al|as|mem)|cuda|u128|pm|all|any|ballot|sign|finite|isinf|isnan|pow_|half$|nv_bf)|operator|long$|syncthreads_|(ballot|all|any|d(add|sub|mul))$|(u?int|u?ll|float|double)2)')",
      800);
}

TEST_F(CudaNames, OfConstantsWithTheirValues) {
  const Outcome outcome =
      shell(names_in("driver_types|texture_types|surface_types|cuda", R"(enum [\w ()]*\{[^}]*\})") +
            R"sh( |
    grep -oP '[{,] *\K(cuda|CU)\w+' | grep -vP '(Reserved|RESERVED_?)\d+$' >names
    [ $(wc -l <names) -ge 1500 ]
    { echo '#include <cuda.h>
            #include <cuda_runtime.h>
            #include <cstdio>
            int main() {'; sed 's/.*/printf("& %d\\n", int(&));/' names; echo '}'; } >mine.cpp
    nvcc -w mine.cpp -o real && sundog cc --target cpu mine.cpp -o own && diff <(./real) <(./own))sh");
  EXPECT_TRUE(succeeded(outcome));
}

TEST_F(CudaNames, OfADevicesProperties) {
  const Outcome outcome = shell(names_in("driver_types", R"(cudaDeviceProp *\{[^}]*\})") + R"sh( |
    grep -oP '\w+(?=(\[\d+\])?;)' | grep -v reserved$ >names
    [ $(wc -l <names) -ge 80 ]
    sed 's/.*/decltype(cudaDeviceProp::&)* has_&;/' names >mine.cu
    sundog cc --target cpu -c mine.cu)sh");
  EXPECT_TRUE(succeeded(outcome));
}

}  // namespace
}  // namespace sundog::test
