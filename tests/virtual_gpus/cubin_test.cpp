// The reading of GPU code, against what nvcc writes.
#include "api/virtual_gpus/grids/cubin.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::virtual_gpus {
namespace {

using test::operator+;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Cubin : public testing::Test {
 protected:
  void SetUp() override {
    if (!test::has_nvcc()) GTEST_SKIP() << "no nvcc";
  }

  std::string compiled(const test::Words& options) const {
    const std::string source = folder_.write("kernel.cu", R"(#include <cstdio>
      __device__ int zero, one = 1;
      __managed__ int managed;
      __constant__ int constant;
      __device__ int count() { static int calls; return ++calls; }
      __global__ void kernel() {
      #ifdef __CUDA_ARCH_FEAT_SM90_ALL
        printf("specific");
      #endif
        printf("%d", zero++ + one++ + managed + constant + count());
      })");
    const std::string output = folder_.path() / "output";
    EXPECT_TRUE(test::succeeded(test::run({test::Words{"nvcc", source, "-o", output} + options})));
    std::ostringstream bytes;
    bytes << std::ifstream(output).rdbuf();
    return bytes.str();
  }

  test::TemporaryFolder folder_;
};

TEST_F(Cubin, AnImageEndsWhereItsFileDoes) {
  for (const char* form : {"-cubin", "-fatbin", "-ptx"}) {
    const std::string file = compiled({form, "-arch=sm_80"});
    const std::string unaligned = " " + file + '\0' + "more";
    EXPECT_EQ(image_at(&unaligned[1]).size(), file.size()) << form;
    EXPECT_EQ(fatbin_wrapped_at(file.data()), nullptr);
  }
}

TEST_F(Cubin, AFatbinGivesWhatTheDriverWouldRun) {
  test::Words compressions{"-Xfatbin=-compress=false", "-Xfatbin=-compress-all"};
  // Releases that have this option compress with zstd unless they are told otherwise.
  if (test::run({{"nvcc", "--help"}}).out.find("--compress-mode") != std::string::npos)
    compressions.push_back("-Xfatbin=-compress-all,-compress-mode=speed");
  for (const std::string& compression : compressions) {
    SCOPED_TRACE(compression);
    const std::string fatbin =
        compiled({"-fatbin", compression, "-gencode=arch=compute_80,code=[sm_80,compute_80]",
                  "-gencode=arch=compute_90,code=[sm_90,compute_90]",
                  "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]"});
    EXPECT_EQ(code_in(fatbin, 75), "");
    EXPECT_TRUE(is_cubin(code_in(fatbin, 80)));
    EXPECT_THAT(code_in(fatbin, 89), HasSubstr(".target sm_80\n"));
    EXPECT_TRUE(is_cubin(code_in(fatbin, 90)));
    EXPECT_THAT(code_in(fatbin, 90), HasSubstr("specific"));
    EXPECT_THAT(code_in(fatbin, 100), HasSubstr(".target sm_90\n"));
  }
}

TEST_F(Cubin, VariablesBecomeExternal) {
  for (const char* option : {"-O3", "-G"}) {
    SCOPED_TRACE(option);
    std::string cubin = compiled({"-cubin", "-arch=sm_80", option});
    const CubinSymbols before = make_variables_external(cubin);
    EXPECT_THAT(before.variables,
                UnorderedElementsAre("zero", "one", "managed", HasSubstr("calls")));
    EXPECT_THAT(before.constants, UnorderedElementsAre("constant"));
    EXPECT_THAT(before.imports, UnorderedElementsAre("vprintf"));
    const CubinSymbols after = make_variables_external(cubin);
    EXPECT_THAT(after.variables, IsEmpty());
    EXPECT_EQ(after.constants, before.constants);
  }
}

}  // namespace
}  // namespace sundog::virtual_gpus
