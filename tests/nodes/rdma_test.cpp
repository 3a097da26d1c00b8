// The path for RDMA, with UCX on its own TCP in place of that. Such a port is not guarded, so the
// jobs run in a network namespace.
#include <gmock/gmock.h>

#include "net/transports.h"
#include "support/hosts.h"
#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {
namespace {

class OverUcx : public testing::Test {
 protected:
  void SetUp() override {
    if (!SUNDOG_HAS_UCX) GTEST_SKIP() << "built without UCX";
    if (!hosts_.obstacle().empty()) GTEST_SKIP() << hosts_.obstacle();
  }

  Outcome spread(const char* program, const Words& cases,
                 decltype(Command::environment) settings) const {
    Command command{{built("bin/sundog"), "run", "-n", "5", "--nodes", "3", built(program)},
                    std::move(settings)};
    command.words.insert(command.words.end(), cases.begin(), cases.end());
    command.environment["SUNDOG_RDMA"] = "emulate";
    command.environment["SUNDOG_TEST_NODES"] = "3";
    return run(hosts_.on(0, command));
  }

  const Hosts hosts_;
};

TEST_F(OverUcx, LargeDataGoesStraightIntoPlace) {
  const Words cases{"transfers", "atomics", "random_collectives"};
  const Outcome outcome =
      spread("tests/shmem/checks", cases, {{"UCX_RNDV_THRESH", "9000"}, {"SUNDOG_VERBOSE", "on"}});
  EXPECT_TRUE(passed(outcome, 5, cases));
  EXPECT_TRUE(reported(outcome, "sundog: nodes talk by RDMA"));
}

TEST_F(OverUcx, GpuDirectSaysWhatItLacks) {
  const Outcome outcome =
      spread("tests/shmem/checks", {"atomics"}, {{"SUNDOG_GPU_DIRECT", "on"}, {"UCX_TLS", "tcp"}});
  EXPECT_TRUE(passed(outcome, 5, {"atomics"}));
  EXPECT_TRUE(
      reported(outcome, "sundog: ", {"SUNDOG_GPU_DIRECT needs UCX 1.19", "through the host"}));
}

TEST_F(OverUcx, AnOldOrBrokenLibraryIsNamedWithItsHostAndTheFix) {
  Outcome outcome =
      spread("tests/nodes/probe", {"idle"}, {{"LD_LIBRARY_PATH", built("tests/nodes/old")}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: ", {"node 0 has UCX 1.9.7", "install UCX 1.13"}));

  const TemporaryFolder folder;
  folder.write("libucp.so.0", "no library");
  outcome = spread("tests/nodes/probe", {"idle"}, {{"LD_LIBRARY_PATH", folder.path()}});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(
      outcome, "sundog: ", {"UCX cannot be loaded on .*node 0", "libucx0", "SUNDOG_RDMA=off"}));
}

TEST(RdmaPorts, AreTheActiveOnesThatTheUserAllows) {
  const TemporaryFolder devices;
  for (const std::string port :
       {"mlx5_1/ports/1", "mlx5_1/ports/2", "mlx5_10/ports/1", "efa0/ports/1"}) {
    std::filesystem::create_directories(devices.path() / port);
    devices.write(port + "/state", port.starts_with("efa") ? "1: DOWN\n" : "4: ACTIVE\n");
  }
  const auto ports = [&](const std::string& wish) { return rdma_ports_in(devices.path(), wish); };
  using testing::UnorderedElementsAre;
  EXPECT_THAT(ports(""), UnorderedElementsAre("mlx5_1:1", "mlx5_1:2", "mlx5_10:1"));
  EXPECT_EQ(ports("mlx5_1"), ports(""));
  EXPECT_THAT(ports("=mlx5_1"), UnorderedElementsAre("mlx5_1:1", "mlx5_1:2"));
  EXPECT_THAT(ports("=mlx5_1:2,efa0:1"), UnorderedElementsAre("mlx5_1:2"));
  EXPECT_THAT(ports(exact_names("^mlx5_1")), UnorderedElementsAre("mlx5_10:1"));
  EXPECT_THAT(ports(exact_names("eth0")), UnorderedElementsAre());
}

}  // namespace
}  // namespace sundog::test
