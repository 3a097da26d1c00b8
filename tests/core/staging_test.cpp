// Staged, ring and tree collectives, and messages. Buffers and scratch are plain memory, so
// ThreadSanitizer checks that the flags and counters order them.
#include <gtest/gtest.h>

#include <numeric>

#include "pes.h"
#include "sundog/coll/send_recv.h"

namespace sundog::test {
namespace {

// Enough for every stage and FIFO to be filled again.
constexpr std::size_t kLinkedCount = 70'001;

std::vector<int> counting_from(int first) {
  std::vector<int> values(kLinkedCount);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST(Staging, CarriesCollectivesWithOnePeLate) {
  using coll::Algorithm;
  using coll::Buffer;
  using coll::Kind;
  constexpr int kPes = 4;
  for (const Algorithm algorithm : {Algorithm::kOneShot, Algorithm::kRing, Algorithm::kTree}) {
    const auto body = [&](World& world) {
      world.team().open_staging();
      for (int root = 0; root < kPes; root++) {
        std::vector<int> values = counting_from((world.pe() + root) % kPes);
        const auto run = [&](Kind kind, int call_root) {
          if (world.pe() == root) fall_behind();
          const Buffer buffer = Buffer::local(values.data());
          return world.team().run({kind,
                                   kLinkedCount,
                                   {arch::Type::kInt32, arch::Op::kMax},
                                   buffer,
                                   buffer,
                                   call_root});
        };
        EXPECT_EQ(run(Kind::kAllreduce, 0).algorithm,
                  algorithm == Algorithm::kOneShot ? Algorithm::kTwoShot : algorithm);
        EXPECT_TRUE(values == counting_from(kPes - 1));
        values = counting_from(-world.pe());
        EXPECT_EQ(run(Kind::kBroadcast, root).algorithm, algorithm);
        EXPECT_TRUE(values == counting_from(-root));
      }
    };
    run_pes(kPes, body, algorithm);
  }
}

TEST(Staging, CarriesMessagesBetweenAllPairs) {
  constexpr int kPes = 3;
  run_pes(kPes, [](World& world) {
    world.team().open_staging();
    for (int late = 0; late < kPes; late++) {
      std::vector<int> mine = counting_from(late + world.pe());
      std::vector<std::vector<int>> theirs(kPes, std::vector<int>(kLinkedCount));
      std::vector<coll::Message> messages;
      for (std::int16_t peer = 0; peer < kPes; peer++) {
        for (const bool is_send : {true, false}) {
          char* buffer = reinterpret_cast<char*>(is_send ? mine.data() : theirs[peer].data());
          messages.push_back({buffer, kLinkedCount * sizeof(int), peer, is_send, -1, nullptr});
        }
      }
      if (world.pe() == late) fall_behind();
      world.team().exchange(messages);
      for (int peer = 0; peer < kPes; peer++)
        EXPECT_TRUE(theirs[peer] == counting_from(late + peer));
    }
  });
}

}  // namespace
}  // namespace sundog::test
