// Ring and tree, with the members in orders other than that of their ranks.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "exchange.h"
#include "pes.h"
#include "sundog/coll/run.h"

namespace sundog::test {
namespace {

// Staging of the test's own, whose ring it may set.
struct OrderedStaging {
  OrderedStaging(World& world, const std::vector<int>& order)
      : memory(allocate_staging(world.team(), world.host_memory(), staging,
                                staging.bytes(world.size()), no_extra)) {
    coll::Ring::write(staging.ring_table(world.pe(), world.size()), order.data(), world.size());
  }

  coll::Staging staging{.channels = 1, .fifo_channels = 1};
  rma::SegmentView no_extra;
  std::unique_ptr<Segment> memory;
};

void relay(World& world, const coll::Staging& staging, const coll::Call& call,
           coll::Algorithm algorithm) {
  coll::run_bulk(world.cpu(), world.team().view(), staging, call, call.reduction, {algorithm}, {});
}

TEST(Ring, GivesTheSameResultsInAnyOrder) {
  std::mt19937 random(20260101);
  for (const int pes : {3, 5}) {
    std::vector<int> order(pes);
    std::iota(order.begin(), order.end(), 0);
    while (std::ranges::is_sorted(order)) std::ranges::shuffle(order, random);
    run_pes(pes, [&](World& world) {
      const OrderedStaging ordered(world, order);
      Bench bench(world);
      for (const coll::Algorithm algorithm : {coll::Algorithm::kRing, coll::Algorithm::kTree}) {
        if (world.pe() == order[1]) fall_behind();
        for (const Exchange& exchange : every_exchange({1, 1001, 70'001})) {
          if (!info_of(algorithm).serves(exchange.kind)) continue;
          bench.check(world.team().view(), exchange, [&](const coll::Call& call) {
            relay(world, ordered.staging, call, algorithm);
          });
        }
      }
    });
  }
}

// A sum of floats shows the order of its terms: 1 is lost beside 1e8, unless that has cancelled.
TEST(Ring, FollowsItsTable) {
  const std::vector<float> terms{0, 1e8F, 1, -1e8F};
  for (const auto& [order, sum] :
       {std::pair{std::vector{0, 1, 2, 3}, 0.0F}, {{0, 2, 1, 3}, 1.0F}}) {
    run_pes(4, [&, &order = order, sum = sum](World& world) {
      const OrderedStaging ordered(world, order);
      float value = terms[world.pe()];
      const coll::Buffer buffer = coll::Buffer::local(&value);
      relay(world, ordered.staging,
            {coll::Kind::kReduce, 1, {arch::Type::kFloat, arch::Op::kSum}, buffer, buffer},
            coll::Algorithm::kRing);
      EXPECT_EQ(value, world.pe() == 0 ? sum : terms[world.pe()]);
    });
  }
}

}  // namespace
}  // namespace sundog::test
