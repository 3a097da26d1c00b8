#include "reports/stalls.h"

namespace sundog::test {
namespace {

class GpuReports : public GpuTest {
 protected:
  static bool has_torch() {
    return run({{"python3", "-c", "import importlib.util as u; assert u.find_spec('torch')"}})
               .status == 0;
  }

  static Outcome with_bug(const char* bug) {
    return run({{built("bin/sundog"), "exec", "--gpus=4", "torchrun", "--standalone",
                 "--local-addr=127.0.0.1", "--nproc-per-node=4",
                 built("tests/reports/torch_bugs.py"), bug},
                {{"SUNDOG_STALL_TIME", "2"}}});
  }
};

TEST_F(GpuReports, ShowThreeBugsOfAHalo) {
  expect_halo_bugs_shown(
      [](const char* bug) { return gpu_job(3, "tests/reports/halo_bugs", {bug}); }, "");
}

TEST_F(GpuReports, ShowGroupsInOppositeOrders) {
  if (!has_torch()) GTEST_SKIP() << "PyTorch is not installed";
  const Outcome outcome = with_bug("order");
  EXPECT_TRUE(reported(outcome, "  ranks 0-1, 3 wait",
                       {"collective 2 of data_parallel \\(ranks 0-3\\); 1048576 x float; called at "
                        "torch_bugs.py:27"}));
  EXPECT_TRUE(reported(outcome, "  rank 2 waits", {"collective 2 of tensor_parallel"}));
  EXPECT_TRUE(reported(outcome, "  rank 2 made these calls in another order"));
}

TEST_F(GpuReports, ShowACollectiveOfOneRank) {
  if (!has_torch()) GTEST_SKIP() << "PyTorch is not installed";
  EXPECT_TRUE(reported(with_bug("logging"), "  rank 2 waits",
                       {"of default_pg .*; 1 x float; called at torch_bugs.py:29"}));
}

TEST_F(GpuReports, ShowStagesThatBothReceiveFirst) {
  if (!has_torch()) GTEST_SKIP() << "PyTorch is not installed";
  EXPECT_TRUE(reported(with_bug("pipeline"), "  rank 0 waits in ncclRecv",
                       {"for rank 1", "tensor_parallel", "torch_bugs.py:31"}));
}

// DDP makes the call, on a thread of autograd's.
TEST_F(GpuReports, ShowABackwardPassThatOneRankSkips) {
  if (!has_torch()) GTEST_SKIP() << "PyTorch is not installed";
  EXPECT_TRUE(reported(with_bug("backward"), "  ranks 0-1, 3 wait in ncclAllReduce",
                       {"for rank 2", "16 x float; called at torch_bugs.py:36"}));
}

}  // namespace
}  // namespace sundog::test
