// Halo plans on a GPU.
#include <gmock/gmock.h>

#include "halo/runs.h"

namespace sundog::test {
namespace {

class HaloOnGpu : public GpuTest {
 protected:
  static constexpr const char* kProgram = "tests/halo/gpu_checks";
  static void on_gpu(const RandomGrids& grids) {
    expect_right(gpu_job(grids.pes, kProgram), grids);
  }
};

TEST_F(HaloOnGpu, RandomGrids) {
  on_gpu({8, 40});
  on_gpu({3, 30, 50});
}

TEST_F(HaloOnGpu, RandomGridsWithoutMps) { on_gpu({3, 12, 20, 1, {{"SUNDOG_MPS", "off"}}}); }
TEST_F(HaloOnGpu, RandomGridsAsOnSeveralGpus) {
  on_gpu({4, 20, 20, 1, {{"SUNDOG_FORCE_MULTI_GPU", "1"}}});
}
TEST_F(HaloOnGpu, RandomGridsOnPretendNodes) { on_gpu({4, 20, 20, 2}); }

TEST_F(HaloOnGpu, NeedsOnlyThatNeighboursHaveBegun) {
  EXPECT_TRUE(passed(run(gpu_job(3, kProgram, {"only_neighbours"})), 3, {"only_neighbours"}));
}

TEST_F(HaloOnGpu, NamesAFieldOnAnotherDevice) {
  EXPECT_TRUE(reported(run(gpu_job(2, kProgram, {"other_gpu"})), "sundog: PE 1",
                       {"is on GPU 0, but this PE uses GPU 1"}));
}

TEST_F(HaloOnGpu, HeatExampleMatchesASerialRun) {
  const Outcome outcome = run(gpu_job(8, "examples/heat_cuda"));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, testing::HasSubstr("matches"));
}

}  // namespace
}  // namespace sundog::test
