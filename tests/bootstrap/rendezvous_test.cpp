#include "bootstrap/rendezvous.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <csignal>
#include <list>
#include <thread>

#include "bootstrap/absence.h"
#include "bootstrap/loopback.h"

namespace sundog::bootstrap {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Rendezvous, GivesThreadsEveryCardInRankOrder) {
  for (const int size : {1, 2, 7, 64}) EXPECT_TRUE(threads_meet(open_rendezvous(), size)) << size;
}

TEST(Rendezvous, CarriesEmptyCardsAndOnesLargerThanASocketHolds) {
  EXPECT_THAT(allgather(open_rendezvous(), 0, 1, "", kAmple), ElementsAre(""));
  EXPECT_TRUE(threads_meet(open_rendezvous(), 4, 500'000));
}

TEST(Rendezvous, ServesMoreProcessesThanTheSoftLimitOnFiles) {
  constexpr int kSize = 300;
  SharedId unique_id;
  const Child server = opener(unique_id, [] { limit_open_files(32, 1024); });
  unique_id.get();
  std::list<Child> pes;
  for (int rank = 0; rank < kSize; rank++) {
    pes.emplace_back([&] { return meets(unique_id.get(), rank, kSize); });
  }
  for (Child& pe : pes) EXPECT_TRUE(pe.succeeds());
}

TEST(Rendezvous, TellsEveryPeWhenTheHardLimitOnFilesIsTooLow) {
  constexpr int kSize = 60;
  SharedId unique_id;
  const Child server = opener(unique_id, [] {
    // UBSan needs a pipe to check a dynamic type for the first time, so it must meet Error now.
    EXPECT_THAT([] { fail(Cause::kSystem, "early"); }, FailsWith(Cause::kSystem, "early"));
    limit_open_files(32, 32);
  });
  std::list<Peer> peers;
  for (int rank = 0; rank < kSize; rank++) peers.emplace_back(unique_id.get(), rank, kSize);
  for (const Peer& peer : peers) {
    EXPECT_THAT(std::cref(peer), FailsWith(Cause::kSystem, "ulimit -n"));
  }
}

TEST(Rendezvous, AnOpenerThatExitsAtOnceCutsNobodyOff) {
  constexpr int kSize = 6;
  for (int round = 0; round < 20; round++) {
    SharedId unique_id;
    std::list<Child> pes;
    for (int rank = 0; rank < kSize; rank++) {
      pes.emplace_back([&] {
        if (rank == 0) unique_id.open();
        return meets(unique_id.get(), rank, kSize, round % 2 * 100'000);
      });
    }
    for (Child& pe : pes) ASSERT_TRUE(pe.succeeds());
  }
}

TEST(Rendezvous, LeavesNoThreadOrDescriptor) {
  std::thread([] {}).join();  // sanitizers start a thread of their own with the first
  const int threads = count_own("task");
  const int descriptors = count_own("fd");
  for (int round = 0; round < 100; round++) ASSERT_TRUE(threads_meet(open_rendezvous(), 3));
  EXPECT_THROW(allgather(open_rendezvous(), 0, 2, "", 1ms), Error);
  EXPECT_TRUE(
      eventually([&] { return count_own("task") <= threads && count_own("fd") <= descriptors; }));
}

// Were the signal open in the server's thread, it would end the process.
TEST(Rendezvous, LeavesSignalsToTheProgram) {
  EXPECT_TRUE(Child([] {
                const UniqueId unique_id = open_rendezvous();
                sigset_t signals;
                sigemptyset(&signals);
                sigaddset(&signals, SIGTERM);
                sigset_t before;
                pthread_sigmask(SIG_BLOCK, &signals, &before);
                kill(getpid(), SIGTERM);
                return meets(unique_id, 0, 1) && sigwaitinfo(&signals, nullptr) == SIGTERM &&
                       sigismember(&before, SIGTERM) == 0;
              }).succeeds());
}

TEST(Rendezvous, NamesAbsentPesToEveryone) {
  const UniqueId unique_id = open_rendezvous();
  std::list<Peer> peers;
  for (const int rank : {4, 1, 3, 8}) peers.emplace_back(unique_id, rank, 9);
  const auto absent = FailsWith(Cause::kPeer, "PEs 2, 5-7 did not arrive within 0.05 s");
  EXPECT_THAT([&] { allgather(unique_id, 0, 9, "", 50ms); }, absent);
  for (const Peer& peer : peers) EXPECT_THAT(std::cref(peer), absent);
}

TEST(Rendezvous, KeepsTheListOfAbsentPesShort) {
  EXPECT_EQ(format_absent({true, false}), "PE 1");
  EXPECT_EQ(format_absent({false, false, true, false}), "PEs 0-1, 3");
  std::vector<bool> every_other(200);
  for (int rank = 0; rank < 200; rank += 2) every_other[rank] = true;
  EXPECT_THAT(format_absent(every_other), testing::EndsWith("61, 63 and 68 more"));
}

TEST(Rendezvous, NamesAPeThatDiedAfterJoining) {
  SharedId unique_id;
  const Child server = opener(unique_id);
  const Peer survivor(unique_id.get(), 0, 3);
  Child victim([&] {
    const Peer peer(unique_id.get(), 2, 3);
    return raise(SIGKILL) == 0;
  });
  const auto died = FailsWith(Cause::kPeer, fmt::format("PE 2 (process {}) died", victim.pid()));
  EXPECT_THAT(std::cref(survivor), died);
  EXPECT_THAT([&] { meets(unique_id.get(), 1, 3); }, died) << "a latecomer learns the cause too";
}

// Runs PEs 0 and 1 here and PE 2 in a child, which is killed after all have met.
void expect_monitors_to_name_pe_2(bool is_the_server) {
  SharedId unique_id;
  std::optional<Child> server;
  if (!is_the_server) server.emplace([&] { return unique_id.open(), pause() == 0; });
  Child victim([&] {
    if (is_the_server) unique_id.open();
    const FirstAllgather held = first_allgather(unique_id.get(), 2, 3, "", kAmple);
    return pause() == 0;
  });
  const auto come = [&](int rank) {
    return first_allgather(unique_id.get(), rank, 3, "", kAmple).monitor;
  };
  auto first = std::async(std::launch::async, come, 0);
  StartupMonitor second = come(1);
  first.get().finish();
  if (is_the_server) second.set_server_rank(2);
  second.check(30ms);  // a PE that has finished may go
  victim.kill();
  EXPECT_THAT([&] { second.check(kAmple); }, FailsWith(Cause::kPeer, "PE 2 "));
}

TEST(Rendezvous, NamesAPeThatDiesLaterInItsStartUp) {
  expect_monitors_to_name_pe_2(/*is_the_server=*/false);
  expect_monitors_to_name_pe_2(/*is_the_server=*/true);
}

TEST(Rendezvous, CanBeClosedWhileUnusedOrInUse) {
  const UniqueId unused = open_rendezvous();
  const UniqueId used = open_rendezvous();
  const Peer peer(used, 0, 2);
  close_rendezvous(used, "it is called off");
  EXPECT_THAT(std::cref(peer), FailsWith(Cause::kPeer, "it is called off"));
  EXPECT_TRUE(serves(unused));
  close_rendezvous(unused, "it is not needed");
  EXPECT_THAT([&] { meets(unused, 0, 1); }, FailsWith(Cause::kPeer, "nobody is listening"));
}

TEST(Rendezvous, NamesADisagreementToEveryone) {
  struct Case {
    int rank;
    int size;
    std::string version;
    std::string message;
  };
  for (const Case& odd : {Case{1, 3, own_version(), "PE 1 arrived twice"},
                          Case{0, 2, own_version(), "PE 1 expects 3 PEs, but PE 0 expects 2"},
                          Case{0, 3, "0.0.9", ") runs Sundog 0.0.9, but"}}) {
    const UniqueId unique_id = open_rendezvous();
    const Peer first(unique_id, 1, 3);
    const Peer second(unique_id, odd.rank, odd.size, odd.version);
    const auto refused = FailsWith(Cause::kUsage, odd.message);
    EXPECT_THAT(std::cref(first), refused);
    EXPECT_THAT(std::cref(second), refused);
    EXPECT_THAT([&] { meets(unique_id, 2, 3); }, refused);
  }
}

TEST(Rendezvous, RefusesBadArguments) {
  const UniqueId unique_id = open_rendezvous();
  EXPECT_THAT([] { meets(UniqueId(), 0, 1); }, FailsWith(Cause::kArgument, "uninitialised"));
  EXPECT_THAT([&] { meets(unique_id, 2, 2); }, FailsWith(Cause::kArgument, "the rank is 2"));
  EXPECT_THAT([&] { meets(unique_id, -1, 2); }, FailsWith(Cause::kArgument, "the rank is -1"));
  EXPECT_THAT([&] { meets(unique_id, 0, 0); }, FailsWith(Cause::kArgument, "number of PEs is 0"));
  EXPECT_THAT([&] { meets(unique_id, 0, 1, 1 << 20); }, FailsWith(Cause::kArgument, "too large"));
  EXPECT_TRUE(meets(unique_id, 0, 1));
}

TEST(Rendezvous, ExplainsWhyNobodyListens) {
  const UniqueId used = open_rendezvous();
  ASSERT_TRUE(meets(used, 0, 1));
  EXPECT_THAT([&] { meets(used, 0, 1); }, FailsWith(Cause::kPeer, "nobody is listening"));

  auto foreign = std::bit_cast<UniqueIdFields>(used);
  foreign.maker = {"elsewhere"};
  EXPECT_THAT([&] { meets(from_afar(std::bit_cast<UniqueId>(foreign)), 0, 1); },
              FailsWith(Cause::kUsage, "on elsewhere: that is another host"));
}

TEST(Rendezvous, OutlastsAStoppedOrKilledOpener) {
  SharedId unique_id;
  Child server = opener(unique_id);
  unique_id.get();
  kill(server.pid(), SIGSTOP);
  EXPECT_THAT([&] { allgather(unique_id.get(), 0, 2, "", 500ms); },
              FailsWith(Cause::kPeer, "did not answer within 0.5 s"));
  server.kill();
  EXPECT_THAT([&] { meets(unique_id.get(), 0, 2); }, FailsWith(Cause::kPeer, "has ended"));
}

TEST(Rendezvous, DropsAWrongSecret) {
  const UniqueId unique_id = open_rendezvous();
  auto forged = std::bit_cast<UniqueIdFields>(unique_id);
  forged.address.secret.back() ^= std::byte{1};
  EXPECT_THAT([&] { meets(std::bit_cast<UniqueId>(forged), 0, 1); },
              FailsWith(Cause::kPeer, "hung up"));
  EXPECT_TRUE(threads_meet(unique_id, 2));
}

TEST(Rendezvous, DropsAnotherUserWhoHasTheTicket) {
  if (geteuid() != 0) GTEST_SKIP() << "changing user takes root";
  SharedId shared;
  const Child server = opener(shared);
  const UniqueId unique_id = shared.get();
  EXPECT_TRUE(Child([&] {
                become_nobody();
                const Descriptor intruder = connect_raw(
                    address_of(unique_id),
                    request_for(unique_id, encode_hello({own_version(), 0, 1, kAmple, ""})));
                std::string reply;
                return receive_some(intruder.get(), reply, Deadline::max()) == Transfer::kHungUp &&
                       testing::Value([&] { meets(unique_id, 0, 1); },
                                      FailsWith(Cause::kUsage, "another user"));
              }).succeeds());
  EXPECT_TRUE(threads_meet(unique_id, 2));
}

TEST(Rendezvous, IsNotCrowdedOutByIdleConnections) {
  SharedId unique_id;
  const Child server = opener(unique_id, [] { limit_open_files(200, 200); });
  std::vector<Descriptor> idle(500);
  for (Descriptor& connection : idle) connection = connect_raw(address_of(unique_id.get()));
  EXPECT_TRUE(threads_meet(unique_id.get(), 4));
}

TEST(Rendezvous, ServesItsPesWhateverElseIsThrownAtIt) {
  setenv("RC_PARAMS", "seed=20260101 max_success=300", /*overwrite=*/0);
  UniqueId unique_id = open_rendezvous();
  EXPECT_TRUE(rc::check([&] {
    std::vector<Descriptor> left_open;
    for (int count = *rc::gen::inRange(1, 6); count > 0; count--) {
      Descriptor connection = connect_raw(address_of(unique_id), garbage_for(unique_id));
      if (*rc::gen::arbitrary<bool>()) left_open.push_back(std::move(connection));
    }
    RC_ASSERT(threads_meet(std::exchange(unique_id, open_rendezvous()), 2));
  }));
}

TEST(Rendezvous, CallsItsMembersWhatItIsToldAndLeavesOtherTextAlone) {
  const UniqueId id = open_rendezvous(Reach::kNode, {}, "rank");
  const std::chrono::seconds timeout(30);
  const std::jthread quitter([&] {
    first_allgather(id, 1, 2, {}, timeout, "rank").monitor.give_up("no route to PERSEUS1");
  });
  FirstAllgather gathered = first_allgather(id, 0, 2, {}, timeout, "rank");
  EXPECT_THAT([&] { gathered.monitor.check(timeout); },
              testing::ThrowsMessage<Error>(testing::MatchesRegex("rank 1 .* to PERSEUS1")));
}

}  // namespace
}  // namespace sundog::bootstrap
