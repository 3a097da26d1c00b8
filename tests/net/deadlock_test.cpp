// The proof of a deadlock: on snapshots that the test makes up, and on waiting threads.
#include <gmock/gmock.h>

#include "base/threads.h"
#include "cluster.h"

namespace sundog::test {
namespace {

// Two quiescent processes, whose waits look again between one snapshot and the next.
class Proof : public testing::Test {
 protected:
  Proof() {
    for (std::uint64_t process = 0; PeStatus & status : statuses_) {
      status.process = ++process;
      status.presence = Presence::kPresent;
      status.quiescence = Quiescence::kQuiescent;
    }
  }

  // How many snapshots the proof takes, if it comes at all. `change` follows each.
  std::optional<int> snapshots_needed(const std::function<void()>& change = [] {}) {
    DeadlockProof proof;
    for (int snapshots = 1; snapshots <= 20; snapshots++) {
      if (proof.is_completed_by(statuses_)) return snapshots;
      for (PeStatus& status : statuses_) status.rounds++;
      change();
    }
    return std::nullopt;
  }

  std::vector<PeStatus> statuses_ = std::vector<PeStatus>(2);
};

TEST_F(Proof, NeedsThreeRoundsAfterTheSecondSnapshot) { EXPECT_EQ(snapshots_needed(), 5); }

TEST_F(Proof, FailsWhileAGpuMayBeWorking) {
  statuses_[1].quiescence = Quiescence::kThreadsWait;
  EXPECT_FALSE(snapshots_needed());
}

TEST_F(Proof, FailsWhileAMessageIsInFlight) {
  statuses_[0].in_flight = 1;
  EXPECT_FALSE(snapshots_needed());
  statuses_[1].in_flight = ~std::uint64_t{0};  // it has taken in one more than it has sent
  EXPECT_TRUE(snapshots_needed());
}

TEST_F(Proof, FailsIfAWaitEndsBetweenSnapshots) {
  EXPECT_FALSE(snapshots_needed([&] { statuses_[1].period++; }));
}

TEST_F(Proof, FailsIfAProcessIsStopped) {
  EXPECT_FALSE(snapshots_needed([&] { statuses_[1].rounds = 0; }));
}

TEST_F(Proof, LeavesOutAPeThatHasLeft) {
  statuses_[1].presence = Presence::kExited;
  statuses_[1].quiescence = Quiescence::kMoving;
  EXPECT_TRUE(snapshots_needed([&] { statuses_[1].period++; }));
}

// A sanitizer starts a thread of its own with the program's first. It would count as one of the
// program's that is not waiting, unless it inherits the mark.
void start_sanitizers_thread() {
  const OwnThreadsStarted mark("tool");
  std::jthread([] {}).join();
}

TEST(Deadlock, PesOnTwoNodesThatAwaitEachOtherAreTold) {
  start_sanitizers_thread();
  Cluster cluster({0, 1});
  cluster.run([&](Cluster::Pe& pe) {
    const std::string error = error_of([&] { pe.receive_from(1 - pe.peers.pe, "first_receive"); });
    EXPECT_THAT(error, testing::AllOf(testing::StartsWith("deadlock"),
                                      testing::HasSubstr("first_receive")));
  });
  EXPECT_EQ(cluster.reports(), 1);
}

TEST(Deadlock, ASlowMessageIsNone) {
  start_sanitizers_thread();
  Cluster cluster({0, 1});
  cluster.fabric().hold_messages();
  const std::jthread link([&] {
    const OwnThread mark("link");
    std::this_thread::sleep_for(std::chrono::seconds(2));  // twice what the test above takes
    cluster.fabric().release();
  });
  cluster.run([&](Cluster::Pe& pe) {
    pe.send_to(1 - pe.peers.pe);
    pe.receive_from(1 - pe.peers.pe);
    EXPECT_FALSE(pe.monitor.status_table().failure());
  });
}

}  // namespace
}  // namespace sundog::test
