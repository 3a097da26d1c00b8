// The CPU target against a GPU.
#include "support/jobs.h"

namespace sundog::test {
namespace {

using CpuTargetAndGpu = GpuTest;

TEST_F(CpuTargetAndGpu, AgreeOnEveryOperation) {
  const TemporaryFolder folder;
  const std::string results = folder.path() / "results";
  for (int seed = 1; seed <= 8; seed++) {
    ASSERT_TRUE(succeeded(
        run({{built("tests/cpu_target/agreement"), std::to_string(seed), "write", results}})));
    EXPECT_TRUE(succeeded(run(
        {{built("cpu/tests/cpu_target/agreement"), std::to_string(seed), "compare", results}})));
  }
}

}  // namespace
}  // namespace sundog::test
