// Collectives on bytes, with data from which each PE can work out what it should receive.
#pragma once

#include <functional>
#include <vector>

#include "core/heap.h"
#include "core/team.h"

namespace sundog::test {

constexpr coll::Kind kDataKinds[] = {coll::Kind::kBroadcast, coll::Kind::kAllreduce,
                                     coll::Kind::kReduceScatter, coll::Kind::kAllgather,
                                     coll::Kind::kAlltoall};

// The reduction of every exchange.
using ByteSum = arch::StaticReduction<arch::Type::kUint8, arch::Op::kSum>;

struct Exchange {
  coll::Kind kind;
  std::size_t count;  // the bytes of one part
  bool in_place = false;
};

// Each kind of call with each count, apart and in place.
std::vector<Exchange> every_exchange(const std::vector<std::size_t>& counts);

// Symmetric buffers, for one thread of each PE.
class Bench {
 public:
  static constexpr std::size_t kMaxCount = 80'000;

  // Collective over the world.
  explicit Bench(World& world);

  // Collective over the team. Throws unless `run` leaves the right result, and touches nothing
  // else. No barrier comes before or after, so a PE may be a whole call ahead of its peers.
  void check(const coll::TeamView& team, const Exchange& exchange,
             const std::function<void(const coll::Call&)>& run);

  void check(const Team& team, const Exchange& exchange) {
    check(team.view(), exchange, [&](const coll::Call& call) { team.run(call); });
  }

 private:
  Heap heap_;
  char* source_;
  char* dest_;
  unsigned round_ = 0;  // varies the data, the root and the alignment
};

}  // namespace sundog::test
