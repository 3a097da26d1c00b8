// How the nodes of a world come to agree on its first failure.
#include <gmock/gmock.h>

#include "cluster.h"

namespace sundog::test {
namespace {

using Pe = Cluster::Pe;
using testing::HasSubstr;

// The PEs share a process, in which a PE that only awaits the failure could look deadlocked.
Settings without_deadlocks() {
  Settings settings;
  settings.stall_time.reset();
  return settings;
}

TEST(ControlPlane, FailuresOnSeveralNodesAtOnceBecomeOneWithOneReport) {
  Cluster cluster({0, 0, 1, 1, 2}, without_deadlocks());
  std::vector<std::string> seen(5);
  cluster.run([&](Pe& pe) {
    if (pe.peers.pe >= 3) pe.monitor.suspect({.message = fmt::format("fault of {}", pe.peers.pe)});
    seen[pe.peers.pe] = pe.await_failure();
  });
  EXPECT_THAT(seen[0], testing::AnyOf("fault of 3", "fault of 4"));
  EXPECT_THAT(seen, testing::Each(seen[0]));
  EXPECT_EQ(cluster.reports(), 1);
}

// What all but PE `lost` see, once PE `waiter` has waited for it.
std::vector<std::string> after_losing(int lost, int waiter, Network::Loss loss) {
  Cluster cluster({0, 1, 2}, without_deadlocks());
  cluster.fabric().lose(lost, loss);
  std::vector<std::string> seen(3);
  cluster.run([&](Pe& pe) {
    const int own = pe.peers.pe;
    if (own == lost) return;
    seen[own] = own == waiter ? error_of([&] { pe.receive_from(lost); }) : pe.await_failure();
  });
  seen.erase(seen.begin() + lost);
  return seen;
}

TEST(ControlPlane, ADeathIsKnownOnNodesThatNeverTalkedToTheDead) {
  EXPECT_THAT(after_losing(2, 1, Network::Loss::kDied),
              testing::Each(testing::ContainsRegex("PE 2 has died.* on node2")));
}

TEST(ControlPlane, TheNextLeaderTakesOverFromADeadRootMonitor) {
  EXPECT_THAT(after_losing(0, 2, Network::Loss::kDied), testing::Each(HasSubstr("PE 0 has died")));
}

TEST(ControlPlane, ASilentPeerIsBlamedOnTheLink) {
  EXPECT_THAT(after_losing(1, 2, Network::Loss::kSilent),
              testing::Each(HasSubstr("PE 1 on node1 has not answered node")));
}

TEST(ControlPlane, AnUnreachablePeerFailsOnlyAWaitForIt) {
  Cluster cluster({0, 1}, without_deadlocks());
  cluster.fabric().lose(1, Network::Loss::kUnreachable);
  cluster.run([&](Pe& pe) {
    if (pe.peers.pe == 1) return;
    EXPECT_THAT(error_of([&] { pe.receive_from(1); }),
                HasSubstr("PE 1 on node1 cannot be reached from node0 (no route to host)"));
    EXPECT_FALSE(pe.monitor.status_table().failure());
  });
}

TEST(ControlPlane, AWaitForAPeThatHasLeftEnds) {
  Cluster cluster({0, 1, 1}, without_deadlocks());
  cluster.run([&](Pe& pe) {
    if (pe.peers.pe == 2) pe.monitor.status_table().leave(Presence::kExited);
    if (pe.peers.pe != 0) return;
    EXPECT_THAT(error_of([&] { pe.receive_from(2); }),
                testing::ContainsRegex("PE 2 has ended .*it exited with status 0"));
  });
}

TEST(ControlPlane, OutOfBandMessagesPassAfterAFailure) {
  Cluster cluster({0, 1}, without_deadlocks());
  cluster.run([&](Pe& pe) {
    if (pe.peers.pe == 0) pe.monitor.suspect({.message = "a fault"});
    EXPECT_EQ(pe.await_failure(), "a fault");
    ControlPlane& control_plane = *pe.monitor.control_plane();
    if (pe.peers.pe == 0) return control_plane.send_out_of_band(1, 9, "a unique id");
    EXPECT_EQ(control_plane.await_out_of_band(9, std::chrono::seconds(30)), "a unique id");
  });
}

}  // namespace
}  // namespace sundog::test
