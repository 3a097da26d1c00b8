#include "boot/rendezvous.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <future>
#include <list>
#include <thread>

#include "boot/absence.h"
#include "boot/protocol.h"
#include "boot/support.h"
#include "boot/wire.h"

namespace sundog::boot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Address address_of(const Ticket& ticket) { return std::bit_cast<Invitation>(ticket).address; }

std::string card_of(int rank, std::size_t bytes) {
  return std::string(bytes, static_cast<char>(rank)) + std::to_string(rank);
}

bool meets(const Ticket& ticket, int rank, int size, std::size_t card_bytes = 3) {
  const auto cards = meet(ticket, rank, size, card_of(rank, card_bytes), kAmple);
  bool right = std::ssize(cards) == size;
  for (int peer = 0; right && peer < size; peer++) right = cards[peer] == card_of(peer, card_bytes);
  return right;
}

// Whether all of a world of threads get the right cards.
bool threads_meet(const Ticket& ticket, int size, std::size_t card_bytes = 3) {
  std::vector<std::future<bool>> pes(size);
  for (int rank = 0; rank < size; rank++) {
    pes[rank] = std::async(std::launch::async, meets, ticket, rank, size, card_bytes);
  }
  return std::ranges::all_of(pes, [](auto& pe) { return pe.get(); });
}

// A PE that has handed in its greeting by the time it is constructed, which fixes their order.
class Guest {
 public:
  Guest(const Ticket& ticket, int rank, int size, const std::string& version = own_version())
      : connection_(call(address_of(ticket),
                         encode_greeting({version, rank, size, kAmple, "guest"}),
                         deadline_after(kAmple))
                        .connection) {}

  void operator()() const {
    std::string reply;
    while (receive_some(connection_.get(), reply, deadline_after(kAmple)) == Transfer::kDone) {
      if (decode_reply(reply)) return;
    }
  }

 private:
  Descriptor connection_;
};

// A ticket that a child process opens. Tests that fork keep the server's thread out of this one.
class SharedTicket {
 public:
  void open() {
    slot_->ticket = open_rendezvous();
    slot_->ready = true;
  }

  Ticket get() const {
    eventually([&] { return slot_->ready.load(); });
    return slot_->ticket;
  }

 private:
  struct Slot {
    Ticket ticket;
    std::atomic<bool> ready;
  };
  struct Unmap {
    void operator()(Slot* slot) const { munmap(slot, sizeof *slot); }
  };

  std::unique_ptr<Slot, Unmap> slot_{new (mmap(nullptr, sizeof(Slot), PROT_READ | PROT_WRITE,
                                               MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Slot()};
};

// A process that opens a rendezvous, after `prepare`, and is no rank of it.
Child opener(
    SharedTicket& ticket, const std::function<void()>& prepare = [] {}) {
  return Child([&] {
    prepare();
    ticket.open();
    return pause() == 0;
  });
}

TEST(Rendezvous, GivesThreadsEveryCardInRankOrder) {
  for (const int size : {1, 2, 7, 64}) EXPECT_TRUE(threads_meet(open_rendezvous(), size)) << size;
}

TEST(Rendezvous, CarriesEmptyCardsAndOnesLargerThanASocketHolds) {
  EXPECT_THAT(meet(open_rendezvous(), 0, 1, "", kAmple), ElementsAre(""));
  EXPECT_TRUE(threads_meet(open_rendezvous(), 4, 500'000));
}

TEST(Rendezvous, ServesMoreProcessesThanTheSoftLimitOnFiles) {
  constexpr int kSize = 300;
  SharedTicket ticket;
  const Child server = opener(ticket, [] { limit_open_files(32, 1024); });
  ticket.get();
  std::list<Child> pes;
  for (int rank = 0; rank < kSize; rank++) {
    pes.emplace_back([&] { return meets(ticket.get(), rank, kSize); });
  }
  for (Child& pe : pes) EXPECT_TRUE(pe.succeeds());
}

TEST(Rendezvous, TellsEveryPeWhenTheHardLimitOnFilesIsTooLow) {
  constexpr int kSize = 60;
  SharedTicket ticket;
  const Child server = opener(ticket, [] {
    // UBSan needs a pipe to check a dynamic type for the first time, so it must meet Error now.
    EXPECT_THAT([] { fail(Cause::kSystem, "early"); }, FailsWith(Cause::kSystem, "early"));
    limit_open_files(32, 32);
  });
  std::list<Guest> guests;
  for (int rank = 0; rank < kSize; rank++) guests.emplace_back(ticket.get(), rank, kSize);
  for (const Guest& guest : guests) {
    EXPECT_THAT(std::cref(guest), FailsWith(Cause::kSystem, "ulimit -n"));
  }
}

TEST(Rendezvous, AnOpenerThatExitsAtOnceCutsNobodyOff) {
  constexpr int kSize = 6;
  for (int round = 0; round < 20; round++) {
    SharedTicket ticket;
    std::list<Child> pes;
    for (int rank = 0; rank < kSize; rank++) {
      pes.emplace_back([&] {
        if (rank == 0) ticket.open();
        return meets(ticket.get(), rank, kSize, round % 2 * 100'000);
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
  EXPECT_THROW(meet(open_rendezvous(), 0, 2, "", 1ms), Error);
  EXPECT_TRUE(
      eventually([&] { return count_own("task") <= threads && count_own("fd") <= descriptors; }));
}

// Were the signal open in the server's thread, it would end the process.
TEST(Rendezvous, LeavesSignalsToTheProgram) {
  EXPECT_TRUE(Child([] {
                const Ticket ticket = open_rendezvous();
                sigset_t signals;
                sigemptyset(&signals);
                sigaddset(&signals, SIGTERM);
                sigset_t before;
                pthread_sigmask(SIG_BLOCK, &signals, &before);
                kill(getpid(), SIGTERM);
                return meets(ticket, 0, 1) && sigwaitinfo(&signals, nullptr) == SIGTERM &&
                       sigismember(&before, SIGTERM) == 0;
              }).succeeds());
}

TEST(Rendezvous, NamesAbsentPesToEveryone) {
  const Ticket ticket = open_rendezvous();
  std::list<Guest> guests;
  for (const int rank : {4, 1, 3, 8}) guests.emplace_back(ticket, rank, 9);
  const auto absent = FailsWith(Cause::kPeer, "PEs 2, 5-7 did not arrive within 0.05 s");
  EXPECT_THAT([&] { meet(ticket, 0, 9, "", 50ms); }, absent);
  for (const Guest& guest : guests) EXPECT_THAT(std::cref(guest), absent);
}

TEST(Rendezvous, KeepsTheListOfAbsentPesShort) {
  EXPECT_EQ(format_absent({true, false}), "PE 1");
  EXPECT_EQ(format_absent({false, false, true, false}), "PEs 0-1, 3");
  std::vector<bool> every_other(200);
  for (int rank = 0; rank < 200; rank += 2) every_other[rank] = true;
  EXPECT_THAT(format_absent(every_other), testing::EndsWith("61, 63 and 68 more"));
}

TEST(Rendezvous, NamesAPeThatDiedAfterJoining) {
  SharedTicket ticket;
  const Child server = opener(ticket);
  const Guest survivor(ticket.get(), 0, 3);
  Child victim([&] {
    const Guest guest(ticket.get(), 2, 3);
    return raise(SIGKILL) == 0;
  });
  const auto died = FailsWith(Cause::kPeer, fmt::format("PE 2 (process {}) died", victim.pid()));
  EXPECT_THAT(std::cref(survivor), died);
  EXPECT_THAT([&] { meets(ticket.get(), 1, 3); }, died) << "a latecomer learns the cause too";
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
                          Case{0, 3, "0.0.9", "PE 0 runs Sundog 0.0.9, but"}}) {
    const Ticket ticket = open_rendezvous();
    const Guest first(ticket, 1, 3);
    const Guest second(ticket, odd.rank, odd.size, odd.version);
    const auto refused = FailsWith(Cause::kUsage, odd.message);
    EXPECT_THAT(std::cref(first), refused);
    EXPECT_THAT(std::cref(second), refused);
    EXPECT_THAT([&] { meets(ticket, 2, 3); }, refused);
  }
}

TEST(Rendezvous, RefusesBadArguments) {
  const Ticket ticket = open_rendezvous();
  EXPECT_THAT([] { meets(Ticket(), 0, 1); }, FailsWith(Cause::kArgument, "uninitialised"));
  EXPECT_THAT([&] { meets(ticket, 2, 2); }, FailsWith(Cause::kArgument, "the rank is 2"));
  EXPECT_THAT([&] { meets(ticket, -1, 2); }, FailsWith(Cause::kArgument, "the rank is -1"));
  EXPECT_THAT([&] { meets(ticket, 0, 0); }, FailsWith(Cause::kArgument, "number of PEs is 0"));
  EXPECT_THAT([&] { meets(ticket, 0, 1, 1 << 20); }, FailsWith(Cause::kArgument, "too large"));
  EXPECT_TRUE(meets(ticket, 0, 1));
}

TEST(Rendezvous, ExplainsWhyNobodyListens) {
  const Ticket used = open_rendezvous();
  ASSERT_TRUE(meets(used, 0, 1));
  EXPECT_THAT([&] { meets(used, 0, 1); }, FailsWith(Cause::kPeer, "nobody is listening"));

  auto foreign = std::bit_cast<Invitation>(used);
  foreign.host = {"elsewhere"};
  EXPECT_THAT([&] { meets(std::bit_cast<Ticket>(foreign), 0, 1); },
              FailsWith(Cause::kUsage, "and elsewhere), which Sundog does not support yet"));
}

TEST(Rendezvous, OutlastsAStoppedOrKilledOpener) {
  SharedTicket ticket;
  Child server = opener(ticket);
  ticket.get();
  kill(server.pid(), SIGSTOP);
  EXPECT_THAT([&] { meet(ticket.get(), 0, 2, "", 500ms); },
              FailsWith(Cause::kPeer, "did not answer within 0.5 s"));
  server.kill();
  EXPECT_THAT([&] { meets(ticket.get(), 0, 2); }, FailsWith(Cause::kPeer, "has ended"));
}

TEST(Rendezvous, DropsAWrongSecret) {
  const Ticket ticket = open_rendezvous();
  auto forged = std::bit_cast<Invitation>(ticket);
  forged.address.secret.back() ^= std::byte{1};
  EXPECT_THAT([&] { meets(std::bit_cast<Ticket>(forged), 0, 1); },
              FailsWith(Cause::kPeer, "hung up"));
  EXPECT_TRUE(threads_meet(ticket, 2));
}

// The secret and then a request, as call() would send them.
std::string request_for(const Ticket& ticket, std::string_view body) {
  const auto secret = address_of(ticket).secret;
  std::string request(reinterpret_cast<const char*>(secret.data()), secret.size());
  wire::put_text(request, body);
  return request;
}

TEST(Rendezvous, DropsAnotherUserWhoHasTheTicket) {
  if (geteuid() != 0) GTEST_SKIP() << "changing user takes root";
  SharedTicket shared;
  const Child server = opener(shared);
  const Ticket ticket = shared.get();
  EXPECT_TRUE(Child([&] {
                become_nobody();
                const Descriptor intruder = connect_raw(
                    address_of(ticket),
                    request_for(ticket, encode_greeting({own_version(), 0, 1, kAmple, ""})));
                std::string reply;
                return receive_some(intruder.get(), reply, Deadline::max()) == Transfer::kHungUp &&
                       testing::Value([&] { meets(ticket, 0, 1); },
                                      FailsWith(Cause::kPeer, "another user"));
              }).succeeds());
  EXPECT_TRUE(threads_meet(ticket, 2));
}

TEST(Rendezvous, IsNotCrowdedOutByIdleConnections) {
  SharedTicket ticket;
  const Child server = opener(ticket, [] { limit_open_files(200, 200); });
  std::vector<Descriptor> idle(500);
  for (Descriptor& connection : idle) connection = connect_raw(address_of(ticket.get()));
  EXPECT_TRUE(threads_meet(ticket.get(), 4));
}

// Bytes that go wrong at any depth: in the secret, the length, or the greeting.
std::string garbage_for(const Ticket& ticket) {
  std::string noise = *rc::gen::arbitrary<std::string>();
  std::string greeting = encode_greeting({own_version(), 0, 2, kAmple, noise});
  const std::string request = request_for(ticket, greeting);
  switch (*rc::gen::inRange(0, 5)) {
    case 0:
      return noise;
    case 1:
      return request.substr(0, *rc::gen::inRange<std::size_t>(0, request.size()));
    case 2:
      return request.substr(0, sizeof(Address::secret)) + noise;
    case 3:
      return request_for(ticket,
                         greeting.substr(0, *rc::gen::inRange<std::size_t>(0, greeting.size())));
    default:
      greeting.replace(*rc::gen::inRange<std::size_t>(0, greeting.size()), noise.size(), noise);
      RC_PRE(!decode_greeting(greeting));
      return request_for(ticket, greeting);
  }
}

TEST(Rendezvous, ServesItsPesWhateverElseIsThrownAtIt) {
  setenv("RC_PARAMS", "seed=20260101 max_success=300", /*overwrite=*/0);
  Ticket ticket = open_rendezvous();
  EXPECT_TRUE(rc::check([&] {
    std::vector<Descriptor> left_open;
    for (int count = *rc::gen::inRange(1, 6); count > 0; count--) {
      Descriptor connection = connect_raw(address_of(ticket), garbage_for(ticket));
      if (*rc::gen::arbitrary<bool>()) left_open.push_back(std::move(connection));
    }
    RC_ASSERT(threads_meet(std::exchange(ticket, open_rendezvous()), 2));
  }));
}

}  // namespace
}  // namespace sundog::boot
