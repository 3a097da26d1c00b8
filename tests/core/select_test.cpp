// The choice of algorithm, which is a pure function.
#include <gtest/gtest.h>

#include "monitor/describe.h"

namespace sundog::test {
namespace {

using coll::Algorithm;
using coll::Kind;

// An allreduce or another call of `bytes` on a team of four, until a test changes that.
class Select : public testing::Test {
 protected:
  std::string plan_for(std::size_t bytes, Kind kind = Kind::kAllreduce) {
    const coll::Call call{.kind = kind,
                          .count = bytes,
                          .dest = {reinterpret_cast<char*>(std::uintptr_t{1} << 40), stride_},
                          .source = {reinterpret_cast<char*>(std::uintptr_t{2} << 40), stride_},
                          .scaling = scaling_};
    plan_ = coll::select(call, team_, {4096, 1 << 20, staging_, false, shares_gpu_});
    return describe(plan_, team_.forced, "SETTING");
  }

  char scratch_ = 0;
  coll::TeamView team_{.scratch = &scratch_, .rank = 0, .size = 4};
  coll::Staging staging_;
  std::size_t stride_ = 0;
  arch::Scaling scaling_ = {};
  bool shares_gpu_ = false;
  coll::Plan plan_;
};

TEST_F(Select, SymmetricBuffersGoByPacketsThenDirectlyThenByALeader) {
  stride_ = 1 << 30;
  shares_gpu_ = true;
  EXPECT_EQ(plan_for(1024), "packets, as it is small");
  EXPECT_EQ(plan_for(1025), "direct, as it is large, and all ranks map each other");
  EXPECT_EQ(plan_for((32 << 10) + 1), "leader, as the ranks share a GPU");
}

TEST_F(Select, PrivateBuffersAreStagedInOneShotAndThenInTwo) {
  staging_.channels = 1;
  EXPECT_EQ(plan_for(64 << 10), "staged, as it is large, and all ranks map each other");
  EXPECT_EQ(plan_.algorithm, Algorithm::kOneShot);
  plan_for((64 << 10) + 1);
  EXPECT_EQ(plan_.algorithm, Algorithm::kTwoShot);
  team_.size = 2;
  plan_for(1 << 30);
  EXPECT_EQ(plan_.algorithm, Algorithm::kOneShot);
}

TEST_F(Select, TheLogNamesDirectForBuffersInWindows) {
  staging_.channels = 1;
  stride_ = 1 << 30;
  EXPECT_EQ(plan_for(1 << 20),
            "direct, as its buffers are in windows, unless another rank's are not");
}

TEST_F(Select, ASettingGivesWayWhereItsAlgorithmCannotServe) {
  staging_.channels = 1;
  team_.forced = Algorithm::kTree;
  EXPECT_EQ(plan_for(8), "tree, as SETTING says so");
  EXPECT_EQ(plan_for(8, Kind::kAllgather), "packets, as it is small, and tree cannot do it");
  scaling_.kind = arch::Scaling::kDivide;
  EXPECT_EQ(plan_for(8), "staged, as it scales its data, and tree cannot do it");
}

}  // namespace
}  // namespace sundog::test
