// Several teams and worlds at once, and what is left when a PE goes.
#include <gmock/gmock.h>

#include <latch>

#include "base/error.h"
#include "exchange.h"
#include "pes.h"
#include "shmem/teams.h"
#include "sundog/rma/condition.h"
#include "sundog/rma/transfer.h"

namespace sundog::test {
namespace {

using coll::Kind;
using testing::HasSubstr;
using testing::ThrowsMessage;

void exercise(const Team& team, Bench& bench) {
  for (const Exchange& exchange : every_exchange({11, 9001})) bench.check(team, exchange);
}

// Its members, and only they, make a team of their own, use it and destroy it.
void exercise_child(shmem::Teams& teams, int parent, Bench& bench) {
  const int size = teams.size_of(parent);
  const int child = teams.split_strided(parent, size - 1, -1, size, 0);
  exercise(teams.at(child), bench);
  teams.destroy(child);
}

TEST(Teams, DisjointOnesNeverWaitForEachOther) {
  std::latch odd_pes_are_done(3);
  run_pes(7, [&](World& world) {
    shmem::Teams teams(world);
    Bench bench(world);
    const int evens = teams.split_strided(shmem::kWorld, 0, 2, 4, 0);
    const int odds = teams.split_strided(shmem::kWorld, 1, 2, 3, 0);
    if (world.pe() == 0) odd_pes_are_done.wait();  // with the other even PEs waiting for it
    exercise_child(teams, world.pe() % 2 == 0 ? evens : odds, bench);
    if (world.pe() % 2 == 1) odd_pes_are_done.count_down();
  });
}

TEST(Teams, OverlappingOnesRunAtOnceOnThreadsOfTheirOwn) {
  run_pes(4, [](World& world) {
    shmem::Teams teams(world);
    const auto [row, column] = teams.split_2d(shmem::kWorld, 2, 0, 0);
    const int parents[] = {row, column, shmem::kWorld};
    Bench benches[] = {Bench(world), Bench(world), Bench(world)};
    in_parallel(3, [&](int i) { EXPECT_NO_THROW(exercise_child(teams, parents[i], benches[i])); });
  });
}

TEST(Teams, AssembleAgainAndAgainWithoutTheOtherPes) {
  run_pes(5, [](World& world) {
    shmem::Teams teams(world);
    Bench bench(world);
    if (world.pe() == 4) return;
    for (int round = 0; round < 10; round++) {
      const int rank = (world.pe() / 2 + round) % 2;
      const int pair = teams.assemble(/*id=*/1 + world.pe() % 2, 2, rank, 0);
      EXPECT_EQ(teams.translate(pair, 1 - rank, shmem::kWorld), (world.pe() + 2) % 4);
      bench.check(teams.at(pair), {Kind::kAllgather, 33});
      teams.destroy(pair);
    }
  });
}

TEST(Worlds, TwoLiveSideBySideAndOneOutlivesTheOthersFailure) {
  const bootstrap::UniqueId unique_id = bootstrap::open_rendezvous();
  std::latch both_are_used(3);
  run_pes(3, [&](World& lasting) {
    Bench bench(lasting);
    {
      const std::unique_ptr<World> failing = join_world(unique_id, 2 - lasting.pe(), 3);
      Bench other_bench(*failing);
      in_parallel(2, [&](int i) {
        EXPECT_NO_THROW(
            exercise(i == 0 ? lasting.team() : failing->team(), i == 0 ? bench : other_bench));
      });
      both_are_used.arrive_and_wait();
      if (failing->pe() == 1) {
        failing->monitor().status_table().declare({.message = "given up"});
      } else {
        EXPECT_THAT([&] { failing->team().barrier(); },
                    ThrowsMessage<Error>(HasSubstr("given up")));
      }
    }
    exercise(lasting.team(), bench);
  });
}

TEST(Worlds, APeThatLeftIsNamed) {
  run_pes(3, [](World& world) {
    if (world.pe() == 0) return;
    EXPECT_THAT([&] { world.team().barrier(); }, ThrowsMessage<Error>(HasSubstr("PE 0 has ended")));
  });
}

TEST(Heap, AQuickPutSurvivesASlowPeersZeroing) {
  constexpr std::size_t kBytes = 64 << 10;
  run_pes(3, [](World& world) {
    Heap heap(world.team(), world.host_memory(), {4 << 20, "the test's limit"});
    for (int round = 0; round < 6; round++) {
      auto* block = static_cast<char*>(heap.allocate_zeroed(kBytes));
      *heap.view().in((world.pe() + 1) % 3, block + kBytes - 1 - round) = 1;
      world.team().barrier();
      EXPECT_EQ(std::string_view(block, kBytes).find(1), kBytes - 1 - round);
      EXPECT_EQ(std::string_view(block, kBytes).rfind(1), kBytes - 1 - round);
      heap.release(block);
    }
  });
}

// The token is a plain variable, so ThreadSanitizer checks that the signal orders it.
TEST(Signals, CarryATokenRoundARing) {
  struct Slot {
    std::uint64_t signal;
    int token;
  };
  for (const int op : {rma::kSignalSet, rma::kSignalAdd}) {
    run_pes(3, [&](World& world) {
      const arch::Cpu& cpu = world.cpu();
      Heap heap(world.team(), world.host_memory(), {4 << 20, "the test's limit"});
      auto* mine = static_cast<Slot*>(heap.allocate_zeroed(sizeof(Slot)));
      auto* next = reinterpret_cast<Slot*>(heap.view().in((world.pe() + 1) % 3, mine));
      for (std::uint64_t lap = 1; lap <= 20; lap++) {
        const std::uint64_t arrivals = world.pe() == 0 ? lap - 1 : lap;
        rma::wait(cpu, rma::AcquiringReader{arch::Cpu::scope},
                  {&mine->signal, 1, sizeof mine->signal, false, rma::kEqual, arrivals},
                  rma::Quorum::kAll, nullptr);
        const int token = mine->token + 1;
        EXPECT_EQ(token, 3 * (lap - 1) + world.pe() + 1);
        rma::transfer(cpu, &next->token, &token, sizeof token);
        rma::release_signal(
            cpu, rma::signal_of(cpu, &next->signal, op == rma::kSignalSet ? lap : 1, op));
      }
    });
  }
}

}  // namespace
}  // namespace sundog::test
