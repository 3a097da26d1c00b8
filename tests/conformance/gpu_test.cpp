// Every name of the NVSHMEM face on a GPU.
#include <sstream>

#include "cases.h"

namespace sundog::test {
namespace {

constexpr const char* kProgram = "tests/conformance/gpu_table";

class GpuConformance : public GpuTest {
 protected:
  static void expect_on_gpu(int pes, Cases cases, const Environment& settings = {}) {
    cases.insert(cases.begin(), "pick_gpu");
    Command command = gpu_job(pes, kProgram, cases);
    command.environment = settings;
    Outcome outcome = run(command);
    // The list of names that were called would bury a failure's report.
    std::string passes;
    std::istringstream lines(outcome.out);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("called ")) passes += line + "\n";
    }
    outcome.out = passes;
    EXPECT_TRUE(passed(outcome, pes, cases));
  }
};

TEST_F(GpuConformance, EveryNameByPackets) {
  expect_on_gpu(3, {"host_names", "device_names"}, {{"SUNDOG_ALGORITHM", "packets"}});
}

TEST_F(GpuConformance, EveryNameByDirectAccessAsIfOnSeveralGpus) {
  expect_on_gpu(2, {"host_names", "device_names"},
                {{"SUNDOG_ALGORITHM", "direct"}, {"SUNDOG_FORCE_MULTI_GPU", "on"}});
}

TEST_F(GpuConformance, ModulesBuffersAndManyTeams) {
  expect_on_gpu(2, {"module", "library", "symmetric_buffer", "many_teams"});
}

TEST_F(GpuConformance, AKernelEndsTheJobWithItsStatus) {
  const Outcome outcome = run(gpu_job(2, kProgram, {"pick_gpu", "global_exit"}));
  EXPECT_EQ(outcome.status, 42) << outcome;
}

TEST(DeviceNames, EveryFormExists) {
  if (!std::filesystem::exists(built(kProgram))) GTEST_SKIP() << "built without nvcc";
  EXPECT_TRUE(passed(run({{built(kProgram), "forms"}}), 1, {"forms"}));
}

}  // namespace
}  // namespace sundog::test
