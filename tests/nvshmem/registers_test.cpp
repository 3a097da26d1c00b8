// What Sundog's calls cost a user's kernel. This needs nvcc, but no GPU.
#include <gtest/gtest.h>

#include <map>
#include <regex>

#include "support/jobs.h"

namespace sundog::test {
namespace {

// A kernel with no launch bounds can have 1,024 threads with 64 registers, 768 with 80, and 640
// with 96. If a change needs more, programs that ran will fail to launch.
const std::map<std::string, int> kMostRegisters = {
    {"scalar_put", 24}, {"thread_put", 64}, {"block_put", 64},
    {"block_get", 64},  {"halo_steps", 64}, {"barrier", 64},
    {"allreduce", 80},  {"broadcast", 80},  {"fcollect", 96}};

TEST(UsersKernels, TakeFewRegistersAndNoStack) {
  if (!has_nvcc()) GTEST_SKIP() << "built without nvcc";
  const TemporaryFolder folder;
  const Outcome outcome =
      run({{built("bin/sundog"), "cc", "--target=gpu", "-O3", "-arch=sm_90", "-Xptxas=-v", "-cubin",
            REGISTERS_SOURCE, "-o", folder.path() / "kernels.cubin"}});
  ASSERT_TRUE(succeeded(outcome));
  for (const auto& [kernel, most] : kMostRegisters) {
    const std::regex report("properties for " + kernel + R"(\s+(\d+) bytes stack.*\n.*Used (\d+))");
    std::smatch match;
    ASSERT_TRUE(std::regex_search(outcome.err, match, report)) << kernel << outcome;
    EXPECT_EQ(match[1], "0") << kernel;
    EXPECT_LE(std::stoi(match[2]), most) << kernel;
  }
}

}  // namespace
}  // namespace sundog::test
