// Collectives in two levels. The nodes' shared memory is plain memory, so ThreadSanitizer checks
// that the handshakes order it.
#include "net/hierarchical.h"

#include <gmock/gmock.h>

#include "cluster.h"

namespace sundog::test {
namespace {

using coll::Algorithm;
using coll::Kind;
using Values = std::vector<std::int32_t>;

// One PE's part in a team of all the PEs.
class Member {
 public:
  Member(Cluster& cluster, Cluster::Pe& pe, Algorithm forced) {
    const Domains& nodes = pe.peers.domains;
    for (int each = 0; each < pe.peers.size; each++) {
      all_.push_back({nullptr, each, nodes.slot_of(each)});
      if (nodes.maps(each)) near_.push_back(all_.back());
    }
    team_ = {.members = all_.data(), .rank = pe.peers.pe, .size = pe.peers.size, .forced = forced};
    coll::TeamView node{.members = near_.data(),
                        .rank = nodes.slot_of(pe.peers.pe),
                        .size = static_cast<int>(near_.size())};
    coll::set_pushing(node, false);
    const auto reserve = [&](std::size_t bytes) {
      const std::string name = "stage of " + pe.peers.node_of(pe.peers.pe);
      return HierarchicalCollective::Slots{cluster.shared_memory(name, bytes * near_.size()),
                                           bytes};
    };
    collective_ = std::make_unique<HierarchicalCollective>(
        HierarchicalCollective::Inputs{pe.cpu, team_, node, nodes, &pe.network, 2, false}, reserve);
  }

  // Says whether this PE got the right result.
  bool check(Kind kind, std::size_t count, int root) {
    coll::Call call{.kind = kind, .count = count, .reduction = {arch::Type::kInt32}};
    if (call.is_rooted()) call.root = root;
    Values source(call.source_bytes(team_) / 4);
    for (std::size_t i = 0; i < source.size(); i++) source[i] = value(team_.rank, i);
    Values dest(call.dest_bytes(team_) / 4, kUntouched);
    call.source = coll::Buffer::local(source.data());
    call.dest = coll::Buffer::local(dest.data());
    StagingCopier copier;
    plan = collective_->run(call, copier);
    for (std::size_t i = 0; i < dest.size(); i++) {
      if (dest[i] != expected(call, i)) return false;
    }
    return true;
  }

  std::optional<coll::Plan> plan;  // of the last call

 private:
  static constexpr std::int32_t kUntouched = -1;

  static std::int32_t value(std::size_t rank, std::size_t index) {
    return static_cast<std::int32_t>((rank + 1) * (index + 7) % 100'003);
  }

  std::int32_t expected(const coll::Call& call, std::size_t i) const {
    if (!call.receives(team_)) return kUntouched;
    const std::size_t index = (call.scatters() ? team_.rank * call.count : 0) + i % call.count;
    if (!call.reduces()) return value(call.gathers() ? i / call.count : call.root, index);
    std::int32_t sum = 0;
    for (int rank = 0; rank < team_.size; rank++) sum += value(rank, index);
    return sum;
  }

  std::vector<coll::Member> all_;
  std::vector<coll::Member> near_;
  coll::TeamView team_;
  std::unique_ptr<HierarchicalCollective> collective_;
};

class Hierarchical : public testing::TestWithParam<Algorithm> {};

// Uneven nodes, nodes whose PEs are not in a row, and a number of nodes that is no power of two.
TEST_P(Hierarchical, GivesEveryKindOfCallItsResultWithOnePeLate) {
  for (const std::vector<int>& nodes : {std::vector{0, 0, 0, 1, 1}, {0, 1, 0, 1}, {0, 1, 2}}) {
    Cluster cluster(nodes);
    cluster.run([&](Cluster::Pe& pe) {
      Member member(cluster, pe, GetParam());
      int turn = 0;
      for (const std::size_t count : {0, 1, 1'001, 50'021}) {
        for (int kind = 0; kind <= static_cast<int>(Kind::kBarrier); kind++, turn++) {
          if (turn / 2 % pe.peers.size == pe.peers.pe) {
            std::this_thread::sleep_for(std::chrono::microseconds(500));
          }
          EXPECT_TRUE(member.check(static_cast<Kind>(kind), count, turn % pe.peers.size))
              << "kind " << kind << ", count " << count << ", PE " << pe.peers.pe << " of "
              << pe.peers.size;
        }
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Forced, Hierarchical,
                         testing::Values(Algorithm::kAuto, Algorithm::kRing, Algorithm::kTree),
                         [](const auto& each) { return info_of(each.param).name; });

TEST(HierarchicalPlan, ASmallAllreduceTakesOneMessageEachWay) {
  Cluster cluster({0, 0, 1, 1});
  cluster.run([&](Cluster::Pe& pe) {
    Member member(cluster, pe, Algorithm::kAuto);
    EXPECT_TRUE(member.check(Kind::kAllreduce, 3, 0));
    const bool is_first_rail = pe.peers.pe % 2 == 0;
    EXPECT_EQ(member.plan.value_or(coll::Plan{}).algorithm,
              is_first_rail ? Algorithm::kTree : Algorithm::kAuto);
  });
  EXPECT_EQ(cluster.fabric().messages_sent(), 2);
}

TEST(HierarchicalMismatch, NodesThatDisagreeAreToldOnWhat) {
  Cluster cluster({0, 1});
  cluster.run([&](Cluster::Pe& pe) {
    Member member(cluster, pe, Algorithm::kAuto);
    const std::size_t count = pe.peers.pe == 0 ? 3 : 40'000;
    const std::string error = error_of([&] { member.check(Kind::kAllreduce, count, 0); });
    EXPECT_THAT(error, testing::ContainsRegex("mismatch.*the count is .* on PE . but .* on PE ."));
  });
}

}  // namespace
}  // namespace sundog::test
